"""Write the tokenizer's predicted mels for a sample of the first set, and all of the others."""

from espnet_pgpt.constants import VOCODER_UTTERANCES
from espnet_pgpt.recipe import dumps, program


def main() -> None:
    parser = dumps.add_inputs(program.job_parser(__doc__))
    parser.add_argument("--max_utterances", type=int, default=VOCODER_UTTERANCES)
    if program.has_work(args := parser.parse_args()):
        dumps.dump_mels(args)


if __name__ == "__main__":
    program.run(main)
