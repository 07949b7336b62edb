"""Join the jobs' tables."""

from espnet_pgpt.recipe import program


def main() -> None:
    args = program.sets_parser(__doc__).parse_args()
    for name in args.sets:
        program.merge_kept(args.output / name, program.set_size(args, name))


if __name__ == "__main__":
    program.run(main)
