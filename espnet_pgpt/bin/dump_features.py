"""Cache the mel spectrogram and the frozen features of each utterance, as float16."""

from pathlib import Path

import torch

from espnet_pgpt.bin import stage
from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.config import build
from espnet_pgpt.data.files import read_yaml
from espnet_pgpt.data.shards import Results
from espnet_pgpt.data.tables import Utterance
from espnet_pgpt.frontend.extractor import FeatureExtractor


def main() -> None:
    parser = stage.job_parser(__doc__)
    parser.add_argument("--features_config", type=Path, required=True)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    extractor = build(FeatureExtractor, read_yaml(args.features_config))

    def extract(utterance: Utterance) -> Results:
        speech = torch.from_numpy(read_audio(utterance.audio, extractor.fs)).to(args.device)
        return {name: value.half().cpu().numpy() for name, value in extractor(speech).items()}

    stage.run_job(args, extract)


if __name__ == "__main__":
    stage.run(main)
