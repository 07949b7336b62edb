"""How fast the models of a recipe trained.

The times are those of the last epoch in a checkpoint. The hours count each step's utterances
whole, but for the tokenizer and the vocoder, which learn from crops.
"""

from pathlib import Path

import numpy as np
import torch
from espnet2.samplers.build_batch_sampler import build_batch_sampler

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.tables import read_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_yaml


def measure_one(recipe: Path, experiment: Path) -> dict[str, float]:
    config = read_yaml(experiment / "config.yaml")
    shapes = [str(recipe / path) for path in config["train_shape_file"]]
    options = {name: config[name] for name in ("batch_size", "batch_bins", "sort_in_batch")}
    batches = list(build_batch_sampler(config["batch_type"], shape_files=shapes, **options))
    data = Path(shapes[0]).parent
    frames = read_table(data.parents[1] / "raw" / data.name / "utt2num_frames")
    crop = config.get("segment_frames") or config["model_conf"].get("crop_frames", np.inf)
    lengths = [np.minimum([int(frames[key]) for key in batch], crop) for batch in batches]
    real, padded = sum(map(np.sum, lengths)), sum(own.max() * len(own) for own in lengths)

    reporter = torch.load(experiment / "checkpoint.pth", weights_only=True)["reporter"]
    times = reporter["stats"][reporter["epoch"]]["train"]
    hours = float(real) / len(batches) / FRAME_RATE / 3600 * 60 / times["train_time"]
    return {
        "hours_a_minute": hours,
        "waiting_for_data": times["iter_time"] / times["train_time"],
        "padding": float(1 - real / padded),
    }


def measure(recipe: Path) -> dict[str, dict[str, float]]:
    if not (found := sorted(recipe.glob("exp*/*/checkpoint.pth"))):
        raise InputError(f"{recipe} has no exp/*/checkpoint.pth. Name a recipe that has trained.")
    return {path.parent.name: measure_one(recipe, path.parent) for path in found}
