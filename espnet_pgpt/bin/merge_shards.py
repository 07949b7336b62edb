"""Join the jobs' tables. For each `<name>.scp`, write `prompt_<name>.scp` with the prompts'."""

from espnet_pgpt.data.tables import Follower, iter_table, with_prompts, write_table
from espnet_pgpt.recipe import stage


def main() -> None:
    args = stage.sets_parser(__doc__).parse_args()
    for name in args.sets:
        output = args.output / name
        stage.merge_kept(output, stage.set_size(args, name))
        for file in (path.name for path in output.glob("shards/0/*.scp")):
            speakers = Follower([args.data / name / "utt2spk"])
            paired = with_prompts((speakers[row[0]], row) for row in iter_table(output / file))
            write_table(output / f"prompt_{file}", ((own[0], other[1]) for own, other in paired))


if __name__ == "__main__":
    stage.run(main)
