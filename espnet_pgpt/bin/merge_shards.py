"""Join the jobs' tables."""

from espnet_pgpt.recipe import stage


def main() -> None:
    args = stage.sets_parser(__doc__).parse_args()
    for name in args.sets:
        stage.merge_kept(args.output / name, stage.set_size(args, name))


if __name__ == "__main__":
    stage.run(main)
