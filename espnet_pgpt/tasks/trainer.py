"""ESPnet's trainers, made to outlast a kill, a full disk and a NaN."""

import itertools
import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from espnet2.main_funcs.average_nbest_models import average_nbest_models
from espnet2.torch_utils.set_all_random_seed import set_all_random_seed
from espnet2.train import gan_trainer, trainer
from espnet2.train.reporter import Reporter

from espnet_pgpt.errors import InputError
from espnet_pgpt.tasks.optim.eden import Eden
from espnet_pgpt.tasks.previews import Preview
from espnet_pgpt.tasks.splits import SplitIterFactory
from espnet_pgpt.utils.files import replacing, require_space
from espnet_pgpt.utils.hardware import find_device, has_bfloat16

torch_save = torch.save

COPIES = 8
"""Of the weights on disk beside the best epochs': two checkpoints with their moments, and two."""

SEEDS_A_RANK = 100_003
"""More than there are epochs, each of which takes the next seed."""


def save_whole(content: object, path: Any, **options: Any) -> None:
    if not isinstance(path, str | Path):  # as when a model pickles a tensor
        return torch_save(content, path, **options)
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        try:
            torch_save(content, file, **options)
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
def in_bfloat16(model: torch.nn.Module, device: torch.device) -> Iterator[None]:
    """Run each forward pass so, where the device has the instructions.

    ESPnet's `use_amp` leaves a CPU out, has an old GPU emulate it, gives GANs float16, and
    scales the loss, which bfloat16 does not need.
    """
    if not has_bfloat16(device):
        logging.warning("This device has no bfloat16, so it trains in float32.")
        yield
        return
    with ExitStack() as stack:

        def enter(*_: Any) -> None:
            stack.enter_context(torch.autocast(device.type, torch.bfloat16))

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

    def groups() -> list[list[torch.Tensor]]:
        """A GPU joins tensors of one type in a single launch."""
        found = defaultdict(list)
        for buffer in model.buffers():
            found[buffer.dtype].append(buffer.data)
        return list(found.values())

    def joined(group: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat([buffer.flatten() for buffer in group])

    def remember(*_: Any) -> None:
        before[:] = map(joined, groups())

    def repair(*_: Any) -> None:
        floats = (group for group in groups() if group[0].is_floating_point())
        if not all(joined(group).isfinite().all() for group in floats):
            for group, old in zip(groups(), before, strict=True):
                for buffer, part in zip(group, old.split([b.numel() for b in group]), strict=True):
                    buffer.copy_(part.view_as(buffer))

    with model.register_forward_pre_hook(remember), model.register_forward_hook(repair):
        yield


class Durable:
    """Comes before an ESPnet trainer among a class's bases."""

    preview: Preview | None = None
    """Set by the task that is about to train."""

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
        device = find_device("cuda" if trainer_options.ngpu else "cpu")
        narrow, trainer_options.use_amp = trainer_options.use_amp, False
        with (
            # ESPnet calls these two by name, amid a method of 300 lines, with no hook near them.
            patch("torch.save", save_whole),  # it would write over its only checkpoint
            patch.object(trainer, "average_nbest_models", average_kept),
            finite_buffers(model),
            in_bfloat16(model, device) if narrow else nullcontext(),
        ):
            options = {"trainer_options": trainer_options, "distributed_option": distributed_option}
            super().run(model=model, **options, **rest)  # type: ignore[misc]

    @classmethod
    def train_one_epoch(cls, **arguments: Any) -> bool:
        if (group := arguments["distributed_option"]).distributed:
            # ESPnet seeds all ranks alike, so they would draw the same noise and augmentation.
            seed = arguments["options"].seed + arguments["reporter"].get_epoch()
            set_all_random_seed(seed + SEEDS_A_RANK * group.dist_rank)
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
