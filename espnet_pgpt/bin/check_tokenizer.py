"""Score a tokenizer's alignments and resynthesis, on the last set with an aligner of the first."""

from pathlib import Path

from espnet_pgpt.recipe import dumps, program
from espnet_pgpt.scoring.tokenizer_check import check_tokenizer


def main() -> None:
    parser = dumps.add_inputs(program.job_parser(__doc__))
    parser.add_argument("--text", type=Path, required=True, help="the table's text.yaml")
    parser.add_argument("--whisper", help="the recognizer; without one, there is no WER")
    check_tokenizer(parser.parse_args())


if __name__ == "__main__":
    program.run(main)
