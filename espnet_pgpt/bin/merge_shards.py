"""Join the jobs' `<name>.scp`, and write `prompt_<name>.scp` with each utterance's prompt."""

from espnet_pgpt.bin import stage
from espnet_pgpt.data import shards
from espnet_pgpt.data.tables import choose_prompts, read_data_dir, write_table


def main() -> None:
    args = stage.sets_parser(__doc__).parse_args()
    for name in args.sets:
        utterances = read_data_dir(args.data / name)
        prompts = choose_prompts(utterances)
        for file, table in shards.merge(args.output / name, len(utterances)).items():
            paired = {key: table[prompt.id] for key, prompt in prompts.items()}
            write_table(args.output / name / f"prompt_{file}", paired)


if __name__ == "__main__":
    stage.run(main)
