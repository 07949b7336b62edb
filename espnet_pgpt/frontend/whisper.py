"""Whisper, which transcribes for the scorer and for corpora that lack text or punctuation."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from transformers.utils import logging as transformers_logging

from espnet_pgpt.constants import FRONTEND_FS
from espnet_pgpt.data.audio import Samples
from espnet_pgpt.errors import InputError

WINDOW = 30 * FRONTEND_FS


class Whisper:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        self.name, self.device, self.dtype = name, device, dtype
        self.processor = self.load(transformers.WhisperProcessor)

    def load(self, part: Any, **options: Any) -> Any:
        try:
            return part.from_pretrained(self.name, **options)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.name}: cannot load Whisper: {error}") from error

    @functools.cached_property
    def model(self) -> Any:
        # On a CPU, the fused attention is slower in bfloat16 than two plain products.
        plain = self.device.type == "cpu" and self.dtype == torch.bfloat16
        attention = "eager" if plain else "sdpa"
        model = self.load(
            transformers.WhisperForConditionalGeneration, attn_implementation=attention
        )
        return model.to(self.device, self.dtype)

    def transcribe(self, clips: Sequence[Samples], language: str, **options: Any) -> list[str]:
        """Decode greedily. `options` go to `generate`."""
        long = max(map(len, clips)) > WINDOW  # Whisper then moves on by its timestamps
        inputs = self.processor(
            list(clips),
            sampling_rate=FRONTEND_FS,
            truncation=False,
            padding="longest" if long else "max_length",
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self.device, self.dtype)
        multilingual = self.model.generation_config.is_multilingual
        if language != "en" and not multilingual:
            raise InputError("The list has Mandarin, and this Whisper knows only English.")
        task = {"language": language, "task": "transcribe"} if multilingual else {}
        ids = self.model.generate(**inputs, **task, **options, return_timestamps=long)
        return self.processor.batch_decode(ids, skip_special_tokens=True)

    def words(self, text: str) -> list[str]:
        """Split by its English normaliser, which evens out spellings and numbers.

        Left alone, that drops whatever stands in brackets, and keeps a dot of "..." as a word.
        """
        plain = re.sub(r"[][()<>…]|\.(?:\s*\.)+", " ", text.replace("’", "'"))
        words = self.processor.tokenizer.normalize(plain).split()
        return [word for word in words if any(map(str.isalnum, word))]
