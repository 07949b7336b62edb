"""ESPnet's trainers, made to outlast a kill, a full disk and a NaN."""

import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from espnet2.main_funcs.average_nbest_models import average_nbest_models
from espnet2.train import gan_trainer, trainer
from espnet2.train.reporter import Reporter

from espnet_pgpt.errors import InputError
from espnet_pgpt.tasks.optim.eden import Eden
from espnet_pgpt.tasks.previews import Preview
from espnet_pgpt.tasks.splits import SplitIterFactory
from espnet_pgpt.utils.files import replacing, require_space
from espnet_pgpt.utils.hardware import has_bfloat16

torch_save = torch.save

COPIES = 8
"""Of the weights on disk beside the best epochs': two checkpoints with their moments, and two."""


def save_whole(content: object, path: str | Path) -> None:
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        try:
            torch_save(content, file)
        except RuntimeError as error:  # torch's own complaint hides a full disk
            raise error.__context__ or error from None
        file.flush()
        os.fsync(file.fileno())


def average_kept(
    output_dir: Path, reporter: Reporter, best_model_criterion: Any, nbest: list[int], **rest: Any
) -> None:
    """Average as many of the best epochs as there are. A run may once have kept fewer."""
    for criterion in (c for c in best_model_criterion if reporter.has(*c[:2])):
        files = (output_dir / f"{epoch}epoch.pth" for epoch in reporter.sort_epochs(*criterion))
        kept = len(list(itertools.takewhile(Path.exists, files)))
        counts = sorted({min(count, kept) for count in nbest})
        average_nbest_models(output_dir, reporter, [criterion], counts, **rest)


def batches_per_pass(factory: Any) -> int:
    split = isinstance(factory, SplitIterFactory)
    return factory.batches_per_pass() if split else len(factory.sampler)


@contextmanager
def cpu_autocast(model: torch.nn.Module) -> Iterator[None]:
    """Run each forward pass in bfloat16. ESPnet's `use_amp` does so only on a GPU."""
    with ExitStack() as stack:

        def enter(*_: Any) -> None:
            stack.enter_context(torch.autocast("cpu", torch.bfloat16))

        def leave(*_: Any) -> None:
            stack.close()

        with model.register_forward_pre_hook(enter), model.register_forward_hook(leave):
            yield


def finish_last_epoch(directory: Path, criteria: list[tuple[str, str, str]]) -> None:
    """Write the epoch's weights and links, in case training died just after its checkpoint."""
    for leftover in directory.glob(".*.part"):
        leftover.unlink()
    if not (directory / "checkpoint.pth").exists():
        return
    states = torch.load(directory / "checkpoint.pth", "cpu", weights_only=True, mmap=True)
    reporter = Reporter()
    reporter.load_state_dict(states["reporter"])
    links = {"latest.pth": reporter.get_epoch()}
    for phase, key, mode in criteria:
        if reporter.has(phase, key):
            links[f"{phase}.{key}.best.pth"] = reporter.get_best_epoch(phase, key, mode)
    if not (weights := directory / f"{reporter.get_epoch()}epoch.pth").exists():
        save_whole(states["model"], weights)
    for name, epoch in links.items():
        with replacing(directory / name) as temporary:
            temporary.symlink_to(f"{epoch}epoch.pth")


@contextmanager
def finite_buffers(model: torch.nn.Module) -> Iterator[None]:
    """Undo a forward pass that leaves a NaN in a codebook or a running mean.

    ESPnet skips a step whose gradient is not finite, but these change before there is one.
    """
    before: list[torch.Tensor] = []

    def remember(*_: Any) -> None:
        before[:] = [buffer.clone() for buffer in model.buffers()]

    def repair(*_: Any) -> None:
        if before and not torch.stack([b.isfinite().all() for b in model.buffers()]).all():
            for buffer, old in zip(model.buffers(), before, strict=True):
                buffer.data.copy_(old)

    with model.register_forward_pre_hook(remember), model.register_forward_hook(repair):
        yield


class Durable:
    """Comes before an ESPnet trainer among a class's bases."""

    preview: Preview | None = None

    @classmethod
    def run(
        cls, model: torch.nn.Module, trainer_options: Any, distributed_option: Any, **rest: Any
    ) -> None:
        directory = Path(trainer_options.output_dir)
        if not distributed_option.distributed or distributed_option.dist_rank == 0:
            if trainer_options.resume:
                finish_last_epoch(directory, trainer_options.best_model_criterion)
            copies = COPIES + int(np.max(trainer_options.keep_nbest_models))
            size = copies * sum(tensor.nbytes for tensor in model.state_dict().values())
            held = sum(path.lstat().st_size for path in directory.glob("*.pth"))
            require_space(directory, size - held, "Saving checkpoints")
        for scheduler in rest["schedulers"]:
            if isinstance(scheduler, Eden) and not scheduler.steps_per_epoch:
                batches = batches_per_pass(rest["train_iter_factory"])
                scheduler.steps_per_epoch = max(1, batches // trainer_options.accum_grad)
        if distributed_option.distributed and trainer_options.ngpu:
            # Else ECAPA's statistics are of one GPU's few clips. The weights stay the same objects.
            torch.nn.SyncBatchNorm.convert_sync_batchnorm(model)
        narrow = False
        if trainer_options.use_amp and not trainer_options.ngpu:
            narrow, trainer_options.use_amp = has_bfloat16(torch.device("cpu")), False
        with (
            patch("torch.save", save_whole),  # ESPnet writes over its only checkpoint
            patch.object(trainer, "average_nbest_models", average_kept),
            finite_buffers(model),
            cpu_autocast(model) if narrow else nullcontext(),
        ):
            options = {"trainer_options": trainer_options, "distributed_option": distributed_option}
            super().run(model=model, **options, **rest)  # type: ignore[misc]

    @classmethod
    def train_one_epoch(cls, **arguments: Any) -> bool:
        if super().train_one_epoch(**arguments):  # type: ignore[misc]
            # ESPnet would save the epoch and end as if all were well.
            raise InputError(
                "No step of this epoch had a finite gradient. Lower the learning rate."
            )
        return False

    @classmethod
    def validate_one_epoch(cls, model: torch.nn.Module, **rest: Any) -> None:
        super().validate_one_epoch(model=model, **rest)  # type: ignore[misc]
        group = rest["distributed_option"]
        leads = not group.distributed or group.dist_rank == 0
        if cls.preview and rest["options"].use_tensorboard and leads:
            cls.preview.write(getattr(model, "module", model), rest["reporter"].get_epoch())


class Trainer(Durable, trainer.Trainer):
    pass


class GANTrainer(Durable, gan_trainer.GANTrainer):
    pass
