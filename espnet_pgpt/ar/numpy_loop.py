"""The decoding loop of a small AR on a CPU, where torch's dispatch would take most of a step."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from espnet_pgpt.ar.loop import Generation
from espnet_pgpt.layers.sampling import Sampler


class StreamSampler:
    """`Sampler.draw`, for one frame of one stream's top layer."""

    def __init__(self, sampler: Sampler, stream: int) -> None:
        self.top_k, self.temperature = sampler.top_k[stream], sampler.temperature[stream]
        self.spread = 1 if sampler.codes is None else sampler.spread[stream]
        if sampler.codes is not None:
            self.codes = sampler.codes[stream, 0].numpy()
            self.half_norms = np.square(self.codes).sum(1) / 2

    def __call__(self, logits: NDArray, uniform: float) -> int:
        tokens = (-logits).argsort()[: self.top_k]
        values = logits.take(tokens)
        weights = np.exp((values - values[0]) / self.temperature)
        totals = weights.cumsum()
        rank = totals[:-1].searchsorted(uniform * totals[-1])
        if self.spread == 1:
            return int(tokens[rank])
        weights *= (1 - self.spread) / totals[-1]
        weights[rank] += self.spread
        mean = weights.dot(self.codes.take(tokens, 0))
        return int((self.codes.dot(mean) - self.half_norms).argmax())


class NumpyGeneration(Generation):
    """For top tokens whose durations are known, on ONNX Runtime. Each row is drawn by itself."""

    backend: Any  # ONNX Runtime's, which is slow to import

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        streams, guide = self.model.config.streams, self.guide
        self.samplers = [StreamSampler(self.sampler, stream) for stream in range(streams)]
        table = self.model.token_embedding.table.weight.detach()
        self.embeddings = table.unflatten(0, (streams, -1)).numpy()
        self.draws, self.heard = self.uniform[..., 0].tolist(), self.fed_back[..., 0].tolist()
        contrasts = zip(guide.rows.tolist(), guide.weights.tolist(), strict=True)
        self.contrasts = {
            row: (guide.size + n, weight) for n, (row, weight) in enumerate(contrasts)
        }
        self.added, self.x = self.pointed.numpy(), self.inputs()[:, 0].numpy().copy()

    def step(self) -> None:
        frame = len(self.frames)
        logits = self.backend.logits(self.x)[:, :, 0]
        self.x = self.added[:, min(frame + 1, self.longest - 1)].copy()
        parts, rows = self.x.reshape(len(self.x), len(self.samplers), -1), []
        uniform, fed_back = self.draws[frame], self.heard[frame]
        for row, (draws, heard) in enumerate(zip(uniform, fed_back, strict=True)):
            own, (contrast, weight) = logits[row], self.contrasts.get(row, (row, 0))
            if weight:
                own[-1] += weight * (own[-1] - logits[contrast, -1])
            tokens = list(map(StreamSampler.__call__, self.samplers, own, draws))
            for stream, token in enumerate(tokens):
                for reader in {row, contrast} if heard[stream] else ():
                    parts[reader, stream] += self.embeddings[stream, token]
            rows.append(tokens)
        self.frames.append(rows)

    def tokens(self, row: int) -> Tensor:
        return torch.tensor([frame[row] for frame in self.frames])[..., None]
