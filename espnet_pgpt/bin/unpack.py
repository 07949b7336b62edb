"""Take a pack apart into what each training stage needs to start from it."""

import argparse
import shutil
from pathlib import Path

import torch

from espnet_pgpt.constants import FORMAT_VERSION
from espnet_pgpt.pack import archive
from espnet_pgpt.pack.folder import read_folder
from espnet_pgpt.recipe import stage
from espnet_pgpt.utils.files import write_yaml


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a pack's folder, zip or Hub name, or `starter`")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    with archive.opened(args.model) as directory:
        read_folder(directory, args.model)  # refuses anything else before it is copied
        shutil.copytree(directory, args.output / "pack", dirs_exist_ok=True)
    conf, weights = read_folder(args.output / "pack", args.model)

    write_yaml(args.output / "features.yaml", conf["features"])
    write_yaml(args.output / "text.yaml", conf["text"])
    write_yaml(args.output / "decode.yaml", conf["decoding"])
    # With this beside it, vocoder.pth can be assembled as if it were a checkpoint.
    kept = {"features": conf["features"], "model_conf": {"generator": conf["vocoder"]}}
    write_yaml(args.output / "config.yaml", {"pgpt_format": FORMAT_VERSION} | kept)
    shutil.copyfile(conf["aligner"], args.output / "aligner.npz")
    conf["tokenizer"]["stream_steps"] = 0  # new tokens would mean nothing to the AR and NAR
    for part in ("tokenizer", "vocoder", "ar", "nar"):
        if conf[part] is not None:
            # A pack has only the generator of the vocoder that is trained.
            inner = "generator." if part == "vocoder" else ""
            own = {k: v for k, v in weights.items() if k.startswith(f"{part}.")}
            renamed = {inner + k.removeprefix(f"{part}."): v for k, v in own.items()}
            torch.save(renamed, args.output / f"{part}.pth")
            model_conf = {"generator": conf[part]} if inner else conf[part]
            write_yaml(args.output / f"{part}.yaml", model_conf)


if __name__ == "__main__":
    stage.run(main)
