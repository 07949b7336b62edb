"""ESPnet's trainers, made to outlast a kill, a full disk and a NaN."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from espnet2.train import gan_trainer, trainer
from espnet2.train.reporter import Reporter

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import replacing, require_space
from espnet_pgpt.utils.hardware import has_bfloat16

torch_save = torch.save

COPIES = 9
"""Of the weights on disk at once: two checkpoints with their moments, and three epochs."""


def save_whole(content: object, path: str | Path) -> None:
    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        try:
            torch_save(content, file)
        except RuntimeError as error:  # torch's own complaint hides a full disk
            raise error.__context__ or error from None
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def saving_whole() -> Iterator[None]:
    """ESPnet writes over its only checkpoint, and has no hook for saving."""
    torch.save = save_whole  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.save = torch_save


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

    @classmethod
    def run(
        cls, model: torch.nn.Module, trainer_options: Any, distributed_option: Any, **rest: Any
    ) -> None:
        directory = Path(trainer_options.output_dir)
        if not distributed_option.distributed or distributed_option.dist_rank == 0:
            if trainer_options.resume:
                finish_last_epoch(directory, trainer_options.best_model_criterion)
            size = COPIES * sum(tensor.nbytes for tensor in model.state_dict().values())
            held = sum(path.lstat().st_size for path in directory.glob("*.pth"))
            require_space(directory, size - held, "Saving checkpoints")
        narrow = False
        if trainer_options.use_amp and not trainer_options.ngpu:
            narrow, trainer_options.use_amp = has_bfloat16(torch.device("cpu")), False
        with (
            saving_whole(),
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


class Trainer(Durable, trainer.Trainer):
    pass


class GANTrainer(Durable, gan_trainer.GANTrainer):
    pass
