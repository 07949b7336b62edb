"""A task's training up to its first step, on a made-up batch: what would stop it shows now."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import torch
from espnet2.samplers.build_batch_sampler import build_batch_sampler
from espnet2.schedulers.abs_scheduler import AbsValEpochStepScheduler
from espnet2.tasks.abs_task import scheduler_classes

from espnet_pgpt.constants import FRAME_RATE, PAUSE
from espnet_pgpt.data.tables import write_table
from espnet_pgpt.errors import InputError


def parse(task: Any, words: Sequence[str]) -> argparse.Namespace:
    """ESPnet checks a choice on the command line, and not in a config."""

    def refuse(message: str) -> NoReturn:
        raise InputError(message)

    parser = task.get_parser()
    parser.error = refuse
    args = parser.parse_args([*words, "--output_dir", "unused"])
    for action in parser._actions:
        value = vars(args).get(action.dest)
        if action.choices and isinstance(value, str) and value not in action.choices:
            choices = ", ".join(map(str, action.choices))
            refuse(f"`{action.dest}` is {value}. Choose from {choices}.")
    return args


def sample_example(task: Any, args: argparse.Namespace) -> dict[str, Any]:
    """Return a second of what the task's loader reads."""
    if "features" in task.files:
        speech = np.random.default_rng(0).standard_normal(args.features["mel"]["fs"], np.float32)
        example = {"speech": speech, "prompt_speech": speech, "text": "Hello."}
        return task.build_preprocess_fn(args, True)("key", example)
    shape = args.tokens["shape"]
    columns = shape["streams"] + shape.get("f0", False)
    tokens = np.zeros((FRAME_RATE, columns, shape["rvq_layers"]), np.int64)
    text = {"text": np.array([PAUSE]), "durations": np.array([FRAME_RATE])}
    return {"tokens": tokens, "prompt": tokens} | text


@torch.no_grad()
def run_model(task: Any, args: argparse.Namespace, model: Any) -> None:
    """Take a batch through the model, and look for the figures that the options go by."""
    _, batch = task.build_collate_fn(args, True)([("key", sample_example(task, args))] * 2)
    if postnet := getattr(model, "postnet", None):
        postnet.start_step = 0
    if getattr(model, "stream_steps", None):  # so that the decoder runs too
        model.stream_steps = None
    if task.num_optimizers == 1:
        logged = model(**batch)[1]
    else:
        turns = [model(**batch, forward_generator=turn)["stats"] for turn in (True, False)]
        logged = turns[0] | turns[1]
    stopping = [args.early_stopping_criterion] * (args.patience is not None)
    named = {"best_model": args.best_model_criterion, "early_stopping": stopping}
    for option, criteria in named.items():
        if criteria and not any(figure in logged for _, figure, _ in criteria):
            raise InputError(f"`{option}_criterion` must name one of {', '.join(logged)}.")


def step_optimizers(task: Any, args: argparse.Namespace, model: torch.nn.Module) -> None:
    """Only one tensor gets a gradient, as the moments of all would take gigabytes."""
    for number, optimizer in enumerate(task.build_optimizers(args, model), 1):
        option = "scheduler" + str(number) * (number > 1)
        name, conf = vars(args)[option], vars(args)[f"{option}_conf"]
        scheduler = scheduler_classes[name](optimizer, **conf) if name else None
        smallest = min(optimizer.param_groups[0]["params"], key=torch.numel)
        smallest.grad = torch.ones_like(smallest)
        optimizer.step()
        if scheduler:
            scheduler.step(*[1.0] * isinstance(scheduler, AbsValEpochStepScheduler))


def check_batches(args: argparse.Namespace, gpus: int) -> None:
    if args.batch_type not in ("length", "numel") and args.batch_size < gpus:
        raise InputError(f"`batch_size` is over all GPUs, so it must be at least {gpus}.")
    with tempfile.TemporaryDirectory() as folder:
        write_table(shape := Path(folder, "shape"), {"key": FRAME_RATE})
        sizes = args.batch_size, args.batch_bins
        build_batch_sampler(args.batch_type, *sizes, [str(shape)], fold_lengths=args.fold_length)


def rehearse(task: Any, words: Sequence[str], gpus: int) -> Any:
    """Build all that the task would from `words`, use each part once, and return the model."""
    args = parse(task, words)
    task.trainer.build_options(args)
    check_batches(args, gpus)
    if stock := getattr(task, "build_without_data", None):
        model = stock(args)
    else:
        run_model(task, args, model := task.build_model(args))
    step_optimizers(task, args, model)
    return model
