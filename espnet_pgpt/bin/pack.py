"""Zip a pack's folder for ESPnet's model zoo, with a model card."""

import argparse
from pathlib import Path

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.tables import iter_table
from espnet_pgpt.pack import archive
from espnet_pgpt.pack.card import write_card
from espnet_pgpt.recipe import stage
from espnet_pgpt.utils.files import count_lines, read_text


def describe_data(args: argparse.Namespace) -> str:
    parts = [args.credit]
    if args.train:
        frames = sum(int(count) for _, count in iter_table(args.train / "utt2num_frames"))
        parts.append(
            f"Trained on {frames / FRAME_RATE / 3600:,.2f} hours: "
            f"{count_lines(args.train / 'utt2spk'):,} utterances "
            f"by {count_lines(args.train / 'spk2utt'):,} speakers."
        )
    if args.pretrained == archive.STARTER:
        parts.append(
            "Fine-tuned from the starter model, which learnt from LibriSpeech (CC BY 4.0)."
        )
    elif args.pretrained:
        public = archive.is_hub_name(args.pretrained)
        parts.append(f"Fine-tuned from {args.pretrained if public else 'an earlier model'}.")
    return " ".join(filter(None, parts)) or "Not stated."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--train", type=Path, help="the training set's folder")
    parser.add_argument("--credit", help="whose the corpus is")
    parser.add_argument("--pretrained", help="the model that was fine-tuned")
    parser.add_argument("--license", default="unknown")
    parser.add_argument("--results", type=Path, nargs="*", default=[], help="<set>/RESULTS.md")
    args = parser.parse_args()
    results = {path.parent.name: read_text(path) for path in args.results}
    settings = archive.read_settings(args.model, args.model)
    card = write_card(settings, describe_data(args), args.license, results)
    archive.write_zip(args.model, card, args.output)


if __name__ == "__main__":
    stage.run(main)
