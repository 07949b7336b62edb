"""ScaledAdam's learning rate schedule."""

from espnet2.schedulers.abs_scheduler import AbsBatchStepScheduler
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


class Eden(LRScheduler, AbsBatchStepScheduler):
    """A short warm-up, then a decay that sets in at `decay_steps` and again at `decay_epochs`.

    Its epoch is a pass over the corpus, which ESPnet's often is not. Unless `steps_per_epoch`
    says how long that is, our trainer counts the batches.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        decay_steps: float = 7500,
        decay_epochs: float = 3.5,
        steps_per_epoch: int | None = None,
        warmup_steps: int = 500,
        warmup_start: float = 0.5,
    ) -> None:
        self.decay_steps, self.decay_epochs = decay_steps, decay_epochs
        self.steps_per_epoch = steps_per_epoch
        self.warmup_steps, self.warmup_start = warmup_steps, warmup_start
        super().__init__(optimizer)

    def get_lr(self) -> list[float | Tensor]:
        step = self.last_epoch  # torch's name for the number of `step` calls
        epoch = step // self.steps_per_epoch if self.steps_per_epoch else 0
        decay = (1 + (step / self.decay_steps) ** 2) * (1 + (epoch / self.decay_epochs) ** 2)
        warmed = min(1, step / self.warmup_steps) if self.warmup_steps else 1
        factor = decay**-0.25 * (self.warmup_start + (1 - self.warmup_start) * warmed)
        return [base * factor for base in self.base_lrs]
