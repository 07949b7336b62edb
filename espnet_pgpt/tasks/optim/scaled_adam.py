"""Adam with steps in proportion to each tensor's size, and a step on that size itself."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

CPU_BATCH = 2**18
"""So few values, with their gradients and moments, stay in a CPU's cache between passes."""


def batches(parameters: list[Tensor]) -> Iterator[list[Tensor]]:
    """On a GPU, all of them are one batch."""
    batch, size = [], 0
    for parameter in parameters:
        batch.append(parameter)
        size += parameter.numel()
        if parameter is parameters[-1] or (parameter.is_cpu and size >= CPU_BATCH):
            yield batch
            batch, size = [], 0


class ScaledAdam(torch.optim.Optimizer):
    """Every tensor changes at the same relative rate, `lr`.

    Args:
        scale_rate: How fast a tensor grows or shrinks as a whole, relative to `lr`.
        rms_range: Bounds on the size that a step is scaled by. Without the lower one a tensor
            of zeros would never move; a tensor above the upper one is not grown further.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 0.045,
        betas: tuple[float, float] = (0.9, 0.98),
        eps: float = 1e-8,
        scale_rate: float = 0.1,
        rms_range: tuple[float, float] = (0.01, 3.0),
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "eps": eps}
        super().__init__(params, defaults | {"scale_rate": scale_rate, "rms_range": rms_range})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for batch in batches([p for p in group["params"] if p.grad is not None]):
                self.update(batch, group)
        return loss

    def update(self, parameters: list[Tensor], group: dict[str, Any]) -> None:
        """Step all the tensors at once, as a GPU takes longer to launch these kernels than to run.

        What is one number a tensor is worked out on the host, which waits for the GPU once.
        """
        gradients: list[Any] = [parameter.grad for parameter in parameters]
        sums = [product.sum() for product in torch._foreach_mul(gradients, parameters)]
        slopes, norms = torch.stack([*sums, *torch._foreach_norm(parameters)]).view(2, -1).tolist()
        rows = zip(parameters, slopes, norms, strict=True)
        factors, rates = zip(*(self.advance(*row, group) for row in rows), strict=True)

        beta1, beta2 = group["betas"]
        firsts = [self.state[parameter]["value_first"] for parameter in parameters]
        seconds = [self.state[parameter]["value_second"] for parameter in parameters]
        torch._foreach_lerp_(firsts, gradients, 1 - beta1)
        torch._foreach_mul_(seconds, beta2)
        torch._foreach_addcmul_(seconds, gradients, gradients, 1 - beta2)
        deviations = torch._foreach_sqrt(seconds)
        torch._foreach_add_(deviations, group["eps"])
        torch._foreach_mul_(parameters, factors)
        torch._foreach_addcdiv_(parameters, firsts, deviations, rates)

    def advance(
        self, parameter: Tensor, slope: float, norm: float, group: dict[str, Any]
    ) -> tuple[float, float]:
        """Return the factor by which a tensor grows, and the signed rate of its values' step.

        `slope` is the loss's derivative by that factor.
        """
        state = self.state[parameter]
        if not state:
            state.update(count=0, scale_first=0.0, scale_second=0.0)
            state["value_first"] = torch.zeros_like(parameter)
            state["value_second"] = torch.zeros_like(parameter)
        beta1, beta2 = group["betas"]
        count = state["count"] + 1
        # `float`, as a checkpoint may hold these two as tensors.
        first = beta1 * float(state["scale_first"]) + (1 - beta1) * slope
        second = beta2 * float(state["scale_second"]) + (1 - beta2) * slope**2
        state.update(count=count, scale_first=first, scale_second=second)
        rate = -group["lr"] * (1 - beta2**count) ** 0.5 / (1 - beta1**count)
        growth = rate * group["scale_rate"] * first / (second**0.5 + group["eps"])
        low, high = group["rms_range"]
        rms = norm / parameter.numel() ** 0.5
        return 1 + (min(growth, 0) if rms > high else growth), rate * min(max(rms, low), high)
