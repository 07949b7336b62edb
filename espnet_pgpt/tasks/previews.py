"""A validation utterance in TensorBoard after each epoch, as the model in training makes it."""

import argparse
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from espnet2.train.distributed_utils import DistributedOption
from torch import Tensor

from espnet_pgpt.data.tables import iter_table

FRAMES = 250
"""The utterance is the one whose length in the shape file is nearest to this."""

type Speak = Callable[[Any], tuple[Tensor, int]]
"""Takes a model, and returns samples and their rate."""


class Preview:
    """Runs a copy of the model on the CPU, so training keeps its GPU memory and all its state."""

    def __init__(self, task: Any, args: argparse.Namespace) -> None:
        self.task, self.args = task, args

    @functools.cached_property
    def model(self) -> torch.nn.Module:
        return self.task.build_model(self.args).eval()

    @functools.cached_property
    def speak(self) -> Speak | None:
        lengths = iter_table(Path(self.args.valid_shape_file[0]))
        key, _ = min(lengths, key=lambda row: abs(int(row[1]) - FRAMES))
        options = self.task.build_iter_options(self.args, DistributedOption(), "valid")
        return self.task.build_preview(self.args, self.task.build_dataset(self.args, options), key)

    @torch.no_grad()
    def write(self, trained: torch.nn.Module, epoch: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        folder = Path(self.args.output_dir, "tensorboard/audio")
        try:
            with torch.random.fork_rng(devices=[]):
                if self.speak is None:
                    return
                self.model.load_state_dict(trained.state_dict())
                torch.default_generator.manual_seed(0)  # so that epochs differ only by the weights
                speech, fs = self.speak(self.model)
            with SummaryWriter(folder) as writer:
                writer.add_audio("speech", speech.clamp(-1, 1), epoch, fs)
        except Exception:  # the epoch is not saved yet, and is worth more than its audio
            logging.exception("Progress: TensorBoard gets no audio of this epoch. See the log.")
