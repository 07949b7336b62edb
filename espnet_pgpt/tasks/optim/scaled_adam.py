"""Adam with steps in proportion to each tensor's size, and a step on that size itself."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor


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
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self.update(parameter, parameter.grad, group)
        return loss

    def update(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[parameter]
        if not state:
            state["count"] = 0
            for moment in ("first", "second"):
                state[f"value_{moment}"] = torch.zeros_like(parameter)
                state[f"scale_{moment}"] = parameter.new_zeros(())
        state["count"] += 1
        beta1, beta2 = group["betas"]
        rate = group["lr"] * (1 - beta2 ** state["count"]) ** 0.5 / (1 - beta1 ** state["count"])

        def direction(name: str, slope: Tensor) -> Tensor:
            first = state[f"{name}_first"].lerp_(slope, 1 - beta1)
            second = state[f"{name}_second"].mul_(beta2).addcmul_(slope, slope, value=1 - beta2)
            return first / second.sqrt().add_(group["eps"])

        low, high = group["rms_range"]
        rms = parameter.norm() / parameter.numel() ** 0.5
        growth = -rate * group["scale_rate"] * direction("scale", (gradient * parameter).sum())
        parameter.mul_(1 + torch.where(rms > high, growth.clamp(max=0), growth))
        parameter.addcmul_(direction("value", gradient), rms.clamp(low, high), value=-rate)
