"""Cache the mel spectrogram and the frozen features of each utterance, as float16."""

import argparse
from pathlib import Path

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.tables import Utterance, iter_table
from espnet_pgpt.recipe import shards, stage
from espnet_pgpt.utils.files import read_yaml, require_space


def frames_left(args: argparse.Namespace, name: str) -> float:
    frames = sum(int(count) for _, count in iter_table(args.data / name / "utt2num_frames"))
    size = stage.set_size(args, name)
    return frames * sum(shards.pending(args.output / name, size).values()) / size


def dump(args: argparse.Namespace) -> None:
    import torch

    from espnet_pgpt.frontend.extractor import FeatureExtractor
    from espnet_pgpt.utils.config import build

    extractor, device = (
        build(FeatureExtractor, read_yaml(args.features_config)),
        stage.job_device(args),
    )
    width = sum(
        frontend.size for role, frontend in extractor.frontends.items() if role != "teacher"
    )
    width += extractor.mel.n_mels * extractor.mel.steps_per_frame
    size = 2 * width * sum(frames_left(args, name) for name in args.sets)
    require_space(args.output, size, "The feature cache, which --cache_features false leaves out,")

    def extract(utterance: Utterance) -> shards.Results:
        speech = torch.from_numpy(read_audio(utterance.audio, extractor.fs)).to(device)
        return {name: value.half().cpu().numpy() for name, value in extractor(speech).items()}

    stage.run_job(args, extract)


def main() -> None:
    parser = stage.job_parser(__doc__)
    parser.add_argument("--features_config", type=Path, required=True)
    args = parser.parse_args()
    if stage.has_work(args):
        dump(args)


if __name__ == "__main__":
    stage.run(main)
