"""Write the tokenizer's predicted mels for a sample of the first set, and all of the others."""

from espnet_pgpt.constants import VOCODER_UTTERANCES
from espnet_pgpt.recipe import dumps, stage


def main() -> None:
    parser = dumps.add_inputs(stage.job_parser(__doc__))
    parser.add_argument("--max_utterances", type=int, default=VOCODER_UTTERANCES)
    if stage.has_work(args := parser.parse_args()):
        dumps.dump_mels(args)


if __name__ == "__main__":
    stage.run(main)
