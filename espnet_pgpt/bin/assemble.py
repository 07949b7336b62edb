"""Join the trained models into a pack's folder."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.assemble import assemble
from espnet_pgpt.utils.files import read_yaml

PARTS = {"tokenizer": True, "ar": True, "nar": False, "vocoder": False}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for part, required in PARTS.items():
        parser.add_argument(f"--{part}", type=Path, required=required, help="a checkpoint")
    parser.add_argument("--vocoder_config", type=Path, help="a pretrained vocoder's config")
    parser.add_argument("--inference_config", type=Path, required=True)
    parser.add_argument("--aligner", type=Path, required=True)
    parser.add_argument("--voice", type=Path, help="a recording to store as the built-in voice")
    parser.add_argument("--dtype", choices=["float32", "float16"], default="float32")
    parser.add_argument("--pretrained", type=Path, help="the unpacked model that was fine-tuned")
    parser.add_argument("--pretrained_share", type=float, default=0.0, help="of the weights")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    checkpoints = {part: path for part in PARTS if (path := getattr(args, part))}
    decoding, half = read_yaml(args.inference_config), args.dtype == "float16"
    start = (args.pretrained, args.pretrained_share) if args.pretrained else None
    more = args.voice, half, args.vocoder_config, start
    assemble(checkpoints, args.aligner, decoding, args.output, *more)


if __name__ == "__main__":
    stage.run(main)
