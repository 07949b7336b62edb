"""Join the jobs' tables. For each `<name>.scp`, write `prompt_<name>.scp` with the prompts'."""

from espnet_pgpt.recipe import dumps, stage


def main() -> None:
    dumps.merge_dump(stage.sets_parser(__doc__).parse_args())


if __name__ == "__main__":
    stage.run(main)
