"""Classifier-free guidance of the acoustic stream."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from espnet_pgpt.ar.requests import Request


class Guide:
    """A request with a `contrast` gets a second row, at the batch's end, which reads that text
    and follows the first row's tokens.
    """

    def __init__(self, requests: Sequence[Request]) -> None:
        guided = {
            row: replace(request, text=request.contrast)
            for row, request in enumerate(requests)
            if request.contrast is not None
        }
        self.contrasts, self.size = list(guided.values()), len(requests)
        self.rows = requests[0].text.new_tensor(list(guided))
        self.weights = torch.tensor([r.guidance for r in self.contrasts]).to(self.rows.device)

    def extend(self, rows: Tensor) -> Tensor:
        return torch.cat([rows, rows[self.rows]]) if self.contrasts else rows

    def mix(self, hidden: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Return the requests' own rows, with the last stream's logits moved off the contrasts'."""
        if not self.contrasts:
            return hidden, logits
        own, lead = logits[: self.size], logits[self.rows, -1] - logits[self.size :, -1]
        own[self.rows, -1] += (self.weights[:, None, None] * lead).to(own.dtype)
        return hidden[: self.size], own
