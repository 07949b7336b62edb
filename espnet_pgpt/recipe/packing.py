"""A recipe's zipped pack, and what its model card says of the data."""

import argparse
import re

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.tables import iter_table
from espnet_pgpt.pack import archive
from espnet_pgpt.pack.card import write_card
from espnet_pgpt.utils.files import count_lines, read_text

SYSTEM = "parallel_gpt"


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
            "Fine-tuned from the starter model, which learnt from LibriSpeech (CC BY 4.0), "
            "Common Voice, speechocean762, AISHELL-3 and Rhasspy's Kathleen."
        )
    elif args.pretrained:
        public = archive.is_hub_name(args.pretrained)
        parts.append(f"Fine-tuned from {args.pretrained if public else 'an earlier model'}.")
    return " ".join(filter(None, parts)) or "Not stated."


def pack(args: argparse.Namespace) -> None:
    """The card gets its own system's scores and the baselines', and no other experiment's."""
    other = rf"(?m)^(\|[^|\n]*)?\| (?!{re.escape(args.system)} ){SYSTEM}\S* \|.*\n"
    pages = {path.parent.name: re.sub(other, "", read_text(path)) for path in args.results}
    results = {name: page for name, page in pages.items() if f"| {args.system} |" in page}
    settings = archive.read_settings(args.model, args.model)
    card = write_card(settings, describe_data(args), args.license, results)
    archive.write_zip(args.model, card, args.output)
