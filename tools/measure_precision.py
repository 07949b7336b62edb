"""How far each precision moves the AR's logits from float32's, under teacher forcing.

It reads the first rows of a list that has target recordings, and prints means over their tokens.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from espnet_pgpt import ParallelGPT
from espnet_pgpt.align.hmm import Aligner
from espnet_pgpt.ar.generation import generate
from espnet_pgpt.ar.requests import Request
from espnet_pgpt.data.lists import Row, read_list
from espnet_pgpt.synthesis.loading import load

PRECISIONS = ("bfloat16", "int8", "int4")


def example(model: ParallelGPT, row: Row) -> tuple[Request, Tensor]:
    """Return the request to say a row with its recording's durations, and that one's tokens."""
    inner, tokens = model.synthesizer, model.encode(str(row.recording))
    text, durations = Aligner.from_counts(inner.aligner_counts.numpy()).align(
        np.array(inner.text_encoder(row.text)), tokens[:, 0, 0], marks=inner.text_encoder.marks
    )
    frames = torch.tensor(durations if inner.ar.pointer else [len(tokens)])
    prompt = model.voice(row.prompt).prompt(inner.ar.prompt_frames)
    request = Request(torch.tensor(text), prompt, durations=frames)
    return request, torch.from_numpy(tokens[..., : inner.ar.depth])


def log_probs(model: ParallelGPT, requests: list[Request], tokens: list[Tensor]) -> Tensor:
    """Decode with the true tokens fed back. Return `(all frames, columns, layers, entries)`."""
    steps: list[Tensor] = []
    true = iter(torch.cat([own.flatten() for own in tokens]).tolist())

    def force(logits: Any, *_: Any) -> int:
        steps.append(torch.tensor(logits[0]).log_softmax(-1))
        return next(true)

    samplers: Any = [force] * tokens[0].shape[1]
    for request in requests:
        generate(model.synthesizer.ar, [request], samplers)
    return torch.stack(steps).unflatten(0, (-1, *tokens[0].shape[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path)
    parser.add_argument("--model", default="starter", help="a pack")
    parser.add_argument("--rows", type=int, default=12, help="how many are read")
    args = parser.parse_args()
    rows = [row for row in read_list(args.list) if row.recording][: args.rows]
    if not rows:
        parser.error(f"{args.list} names no target recordings.")
    model = ParallelGPT(load(args.model))
    requests, tokens = map(list, zip(*(example(model, row) for row in rows), strict=True))
    exact, true = log_probs(model, requests, tokens), torch.cat(tokens)[..., None]
    print(f"{len(true)} frames, with a cross-entropy of {-exact.gather(-1, true).mean():.3f}")
    for precision in PRECISIONS:
        found = log_probs(ParallelGPT(load(args.model, precision)), requests, tokens)
        divergence = (exact.exp() * (exact - found)).sum(-1).mean()
        rise = (exact - found).gather(-1, true).flatten(1).mean(1)
        print(
            f"{precision:9} KL divergence {divergence:.5f}, cross-entropy {rise.mean():+.4f} "
            f"± {1.96 * rise.std() / len(rise) ** 0.5:.4f}"
        )


if __name__ == "__main__":
    main()
