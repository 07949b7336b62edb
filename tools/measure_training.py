"""Print how fast an experiment trained: `measure_training.py exp/ar ...`, in the recipe's folder.

The times are those of the last epoch in its checkpoint. The hours count each step's utterances
whole, but for the tokenizer and the vocoder, which learn from crops.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from espnet2.samplers.build_batch_sampler import build_batch_sampler

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.tables import read_table
from espnet_pgpt.utils.files import read_yaml
from espnet_pgpt.utils.markdown import table


def measure(experiment: Path) -> list[str]:
    config = read_yaml(experiment / "config.yaml")
    shapes = config["train_shape_file"]
    options = {name: config[name] for name in ("batch_size", "batch_bins", "sort_in_batch")}
    batches = list(build_batch_sampler(config["batch_type"], shape_files=shapes, **options))
    data = Path(shapes[0]).parent
    frames = read_table(data.parents[1] / "raw" / data.name / "utt2num_frames")
    crop = config.get("segment_frames") or config["model_conf"].get("crop_frames", np.inf)
    lengths = [np.minimum([int(frames[key]) for key in batch], crop) for batch in batches]
    real, padded = sum(map(np.sum, lengths)), sum(own.max() * len(own) for own in lengths)

    reporter = torch.load(experiment / "checkpoint.pth", weights_only=True)["reporter"]
    times = reporter["stats"][reporter["epoch"]]["train"]
    hours = real / len(batches) / FRAME_RATE / 3600 * 60 / times["train_time"]
    waiting = times["iter_time"] / times["train_time"]
    return [experiment.name, f"{hours:.2f}", f"{waiting:.1%}", f"{1 - real / padded:.1%}"]


if __name__ == "__main__":
    header = ["model", "hours of audio a minute", "waiting for data", "padding"]
    print(table([header, *(measure(Path(name)) for name in sys.argv[1:])]))
