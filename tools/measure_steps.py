"""Time a CPU's training step of each model at the paper's size, in float32 and in bfloat16.

The batches are random, and smaller than the configs' own. The tokenizer reads cached features, with
its streams fixed and its postnet training. A step includes the backward pass and ScaledAdam.
"""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from espnet_pgpt.ar.variants import build_ar
from espnet_pgpt.bench.paper_size import CONF
from espnet_pgpt.bench.task import seconds
from espnet_pgpt.frontend.deferred import Deferred
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.nar.model import CoupledNAR
from espnet_pgpt.tasks.optim.scaled_adam import ScaledAdam
from espnet_pgpt.tokenizer.training import TrainableTokenizer
from espnet_pgpt.utils.files import read_yaml
from espnet_pgpt.utils.markdown import table
from espnet_pgpt.vocoder.hifigan import HiFiGAN

ROWS, FRAMES, SYMBOLS, FEATURES = 2, 400, 100, 768
SHAPE = {"streams": 2, "rvq_layers": 3, "codebook_size": 1024}
CPU = torch.device("cpu")

type Step = tuple[nn.Module, Callable[[], Tensor]]
"""A model, and what gives its loss."""


def config(name: str) -> dict[str, Any]:
    return read_yaml(Path(CONF, f"{name}.yaml"))


def lengths(size: int) -> Tensor:
    return torch.full((ROWS,), size)


def token_batch() -> dict[str, Tensor]:
    tokens = torch.randint(SHAPE["codebook_size"], (ROWS, FRAMES, 2, 3))
    batch = dict.fromkeys(["tokens", "prompt"], tokens)
    return batch | dict.fromkeys(["tokens_lengths", "prompt_lengths"], lengths(FRAMES))


def tokenizer() -> Step:
    extractor = FeatureExtractor(config("features")["mel"])
    for role, group in (("semantic", 1), ("acoustic", 8)):
        extractor.frontends[role] = Deferred(config("features")[role], FEATURES, group)
    conf = config("train_tokenizer")["model_conf"] | {"phonetic": False}
    model, steps = TrainableTokenizer(extractor, **conf), FRAMES * extractor.mel.steps_per_frame
    model.draw_prompt_frames = lambda: 120  # type: ignore[method-assign]
    batch = {role: torch.randn(ROWS, FRAMES, FEATURES) for role in extractor.frontends}
    batch |= {"mel": torch.randn(ROWS, steps, extractor.mel.n_mels), "mel_lengths": lengths(steps)}
    model(**batch)  # which fills the codebooks
    model.steps.fill_(torch.inf)
    return model, lambda: model(**batch)[0]


def ar() -> Step:
    model = build_ar(config("train_ar")["model_conf"], symbols=SYMBOLS, **SHAPE)
    text = torch.randint(SYMBOLS, (ROWS, SYMBOLS))
    batch = token_batch() | {"text": text, "text_lengths": lengths(SYMBOLS)}
    return model, lambda: model(**batch, durations=torch.full_like(text, FRAMES // SYMBOLS))[0]


def nar() -> Step:
    model, batch = CoupledNAR(**config("train_nar")["model_conf"], **SHAPE), token_batch()
    return model, lambda: model(**batch)[0]


def hifigan() -> Step:
    """Both turns, the generator's and the discriminators'."""
    transform, conf = FeatureExtractor(config("features")["mel"]).mel, config("train_vocoder")
    model = HiFiGAN(transform, **conf["model_conf"])
    speech = torch.randn(
        ROWS, conf["segment_frames"] * transform.steps_per_frame * transform.hop_length
    )
    turn = functools.partial(model, speech, transform(speech))
    return model, lambda: turn(True)["loss"] + turn(False)["loss"]


def measure(make: Callable[[], Step]) -> list[str]:
    model, loss = make()
    optimizer = ScaledAdam(model.parameters(), lr=1e-4)

    def step(narrow: bool) -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=narrow):
            value = loss()
        value.backward()
        optimizer.step()
        optimizer.zero_grad()

    step(True)  # the first fills the optimizer's state, and compiles kernels
    narrow, wide = (seconds(functools.partial(step, own), CPU) for own in (True, False))
    size = sum(parameter.numel() for parameter in model.parameters()) / 1e6
    return [make.__name__, f"{size:.0f}", f"{wide:.1f}", f"{narrow:.1f}", f"{wide / narrow:.1f}"]


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    header = ["model", "million parameters", "float32, s", "bfloat16, s", "gain"]
    print(table([header, *map(measure, (tokenizer, ar, nar, hifigan))]))
