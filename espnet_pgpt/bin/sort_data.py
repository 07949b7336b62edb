"""Copy data directories as later stages read them: by speaker, with no pipes and no `segments`."""

from pathlib import Path

from espnet_pgpt.data.pipes import Pipes
from espnet_pgpt.data.tables import read_data_dir, write_data_dir
from espnet_pgpt.recipe import program


def main() -> None:
    parser = program.sets_parser(__doc__)
    parser.add_argument("--piped", type=Path, default="dump/piped", help="for the pipes' output")
    args = parser.parse_args()
    for name in args.sets:
        pipes = Pipes(args.data / name / "wav.scp", args.piped)
        pipes.run_all()
        write_data_dir(args.output / name, read_data_dir(args.data / name, pipes.locate))


if __name__ == "__main__":
    program.run(main)
