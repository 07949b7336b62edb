"""Whisper, the ASR model behind the word error rate."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from transformers.utils import logging as transformers_logging

from espnet_pgpt.data.audio import Samples
from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.protocol import FS

WINDOW = 30 * FS


class Whisper:
    def __init__(self, name: str, device: torch.device) -> None:
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        self.name, self.device = name, device
        self.processor = self.load(transformers.WhisperProcessor)

    def load(self, part: Any) -> Any:
        try:
            return part.from_pretrained(self.name)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.name}: cannot load Whisper: {error}") from error

    @functools.cached_property
    def model(self) -> Any:
        model = self.load(transformers.WhisperForConditionalGeneration)
        return model.to(self.device, torch.float32)

    def transcribe(self, clips: Sequence[Samples], language: str) -> list[str]:
        """Decode greedily."""
        long = max(map(len, clips)) > WINDOW  # Whisper then moves on by its timestamps
        inputs = self.processor(
            list(clips),
            sampling_rate=FS,
            truncation=False,
            padding="longest" if long else "max_length",
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self.device)
        multilingual = self.model.generation_config.is_multilingual
        if language != "en" and not multilingual:
            raise InputError("The list has Mandarin, and this Whisper knows only English.")
        task = {"language": language, "task": "transcribe"} if multilingual else {}
        ids = self.model.generate(**inputs, **task, return_timestamps=long)
        return self.processor.batch_decode(ids, skip_special_tokens=True)

    def words(self, text: str) -> list[str]:
        """Split by its English normaliser, which evens out spellings and numbers.

        Left alone, that drops whatever stands in brackets, and keeps a dot of "..." as a word.
        """
        plain = re.sub(r"[][()<>…]|\.(?:\s*\.)+", " ", text.replace("’", "'"))
        words = self.processor.tokenizer.normalize(plain).split()
        return [word for word in words if any(map(str.isalnum, word))]
