"""A frozen model that is downloaded and loaded only when a recording is first analysed."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Frontend, Network
from espnet_pgpt.frontend.extractor import build_frontend
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.memory import release_memory
from espnet_pgpt.utils.randomness import drawing_from

LOADING = threading.Lock()


class Deferred(Network):
    """Stands for the frontend that `conf` describes, whose `size` and `group` are known."""

    def __init__(self, conf: Mapping[str, Any], size: int, group: int) -> None:
        super().__init__()
        self.conf, self.size, self.group = conf, size, group
        self.narrows = conf["type"] != "s3prl"
        self.frontend: Frontend | None = None
        self.on_load: Callable[[Frontend], None] | None = None

    def load(self) -> Frontend:
        with drawing_from(torch.Generator()):
            frontend = build(build_frontend, self.conf, "features", s3prl=False)
        if self.on_load:
            self.on_load(frontend)
        release_memory()
        if frontend.size != self.size:
            raise InputError(
                f"The model was trained on features of size {self.size}, and its "
                f"{self.conf['type']} frontend gives {frontend.size}. Check its config.yaml."
            )
        return frontend

    def together(self, speech: Tensor) -> Tensor:
        with LOADING:
            self.frontend = self.frontend or self.load().to(speech.device)
        return self.frontend.together(speech)
