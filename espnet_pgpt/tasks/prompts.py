"""Drawing each example's prompt in the loader."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from espnet2.train.dataset import ESPnetDataset

from espnet_pgpt.constants import PAUSE, PROMPT_FRAMES
from espnet_pgpt.data.prompts import fixed_prompts

type Example = dict[str, np.ndarray]


@dataclass
class Prompting:
    """What a task takes from the prompt.

    Attributes:
        sources: For each name that the prompt fills, the table that it is read from.
        divide: Makes prompt and target of a speaker's only utterance, at random if in training.
    """

    sources: Mapping[str, str]
    divide: Callable[[Example, bool], Example] | None = None


class PromptedDataset(ESPnetDataset):
    """Gives each utterance another by its speaker, whom the table `utt2spk` names.

    Training draws from torch's generator, which ESPnet seeds by the epoch and torch for each of
    the loader's workers, so a resumed run draws the same. Validation keeps its prompts.
    """

    def __init__(self, tables: Any, prompting: Prompting, train: bool, **options: Any) -> None:
        super().__init__(tables, **options)
        self.prompting, self.train = prompting, train
        self.groups: dict[str, list[str]] = defaultdict(list)
        for key, speaker in self.loader_dict["utt2spk"].items():
            self.groups[speaker].append(key)
        self.fixed = {
            key: group[place]
            for group in (() if train else self.groups.values())
            for key, place in zip(group, fixed_prompts(group), strict=True)
        }

    def draw(self, key: str, group: list[str]) -> str:
        if not self.train:
            return self.fixed[key]
        drawn = group[int(torch.randint(max(1, len(group) - 1), ()))]
        return group[-1] if drawn == key else drawn

    def install_speaker_prompt(self, key: str, data: dict[str, Any]) -> None:
        """ESPnet calls this between reading an example and preprocessing it."""
        other = self.draw(key, self.groups[data.pop("utt2spk")])
        if other == key and self.prompting.divide:
            data |= self.prompting.divide(data, self.train)
            return
        for name, source in self.prompting.sources.items():
            if source in self.loader_dict:
                data[name] = self.loader_dict[source][other]


def divide_tokens(example: Example, random: bool, prompt_frames: int) -> Example:
    """Take up to a third of the tokens as the prompt, from either end, and out of the target."""
    tokens, parts = example["tokens"], {}
    size = max(1, min(prompt_frames, len(tokens) // 3))
    leads = not random or bool(torch.rand(()) < 0.5)
    start, end = (size, len(tokens)) if leads else (0, len(tokens) - size)
    if "durations" in example:
        text, durations = example["text"], example["durations"]
        ends = durations.cumsum()
        starts = ends - durations
        if leads:
            start = nearest_cut(start, starts, text, size // 2)
        else:
            end = nearest_cut(end, ends, text, size // 2)
        kept = (ends > start) & (starts < end)
        parts = {"text": text[kept], "durations": (ends.clip(0, end) - starts.clip(start))[kept]}
    prompt = tokens[:start] if leads else tokens[end:]
    return parts | {"tokens": tokens[start:end], "prompt": prompt}


def nearest_cut(frame: int, edges: np.ndarray, text: np.ndarray, reach: int) -> int:
    """Move a cut within `reach`: so that the target begins or ends with a pause, or any symbol."""
    for places in (edges[text == PAUSE], edges):
        if len(near := places[abs(places - frame) <= reach]):
            return int(near[abs(near - frame).argmin()])
    return frame


def token_prompting(model_conf: Mapping[str, Any]) -> Prompting:
    """The AR's and the NAR's. Either would copy from a prompt that held its targets."""
    frames = int(model_conf.get("prompt_frames", PROMPT_FRAMES))
    return Prompting({"prompt": "tokens"}, partial(divide_tokens, prompt_frames=frames))
