"""Copy data directories with each speaker's lines together, as the later stages read them."""

from espnet_pgpt.data.tables import read_data_dir, write_data_dir
from espnet_pgpt.recipe import stage


def main() -> None:
    args = stage.sets_parser(__doc__).parse_args()
    for name in args.sets:
        write_data_dir(args.output / name, read_data_dir(args.data / name))


if __name__ == "__main__":
    stage.run(main)
