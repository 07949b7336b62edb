"""Join the trained models into a pack's folder."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.assemble import assemble, find_voice
from espnet_pgpt.recipe.settings import read_settings

PARTS = {"tokenizer": True, "ar": True, "nar": False, "vocoder": False}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for part, required in PARTS.items():
        parser.add_argument(f"--{part}", type=Path, required=required, help="a checkpoint")
    parser.add_argument("--vocoder_config", type=Path, help="a pretrained vocoder's config")
    parser.add_argument("--inference_config", type=Path, required=True)
    parser.add_argument("--inference_args", default="", help="such as '--flow_steps 4'")
    parser.add_argument("--aligner", type=Path, required=True)
    parser.add_argument("--voice", help="the built-in voice: a recording, or an id or `auto`")
    parser.add_argument("--voices", type=Path, help="the checked set in which to find that id")
    parser.add_argument("--dtype", choices=["float32", "float16"], default="float32")
    parser.add_argument("--pretrained", type=Path, help="the unpacked model that was fine-tuned")
    parser.add_argument("--pretrained_share", type=float, default=0.0, help="of the weights")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    checkpoints = {part: path for part in PARTS if (path := getattr(args, part))}
    decoding = read_settings(args.inference_config, args.inference_args)
    voice = args.voice and (
        find_voice(args.voices, args.voice) if args.voices else Path(args.voice)
    )
    start = (args.pretrained, args.pretrained_share) if args.pretrained else None
    more = voice, args.dtype == "float16", args.vocoder_config, start
    assemble(checkpoints, args.aligner, decoding, args.output, *more)


if __name__ == "__main__":
    program.run(main)
