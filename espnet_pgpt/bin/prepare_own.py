"""Write data/{train,dev,test} from recordings, a table of them or a Kaldi data directory."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import program
from espnet_pgpt.recordings.prepare import prepare_own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--whisper", default="openai/whisper-small", help="which transcribes")
    parser.add_argument("--language", choices=["en", "zh"], default="en", help="what it expects")
    parser.add_argument("--allow_commands", action="store_true", help="run those in its wav.scp")
    args = parser.parse_args()
    prepare_own(args.corpus, args.output, args.whisper, args.language, args.allow_commands)


if __name__ == "__main__":
    program.run(main)
