"""The models that judge speech. None of them is ever trained on."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor
from transformers.utils import logging as transformers_logging

from espnet_pgpt.constants import HAN
from espnet_pgpt.data.audio import Samples
from espnet_pgpt.errors import InputError

FS = 16000
WHISPER_SAMPLES = 30 * FS


def characters(text: str) -> list[str]:
    """Split Mandarin into simplified characters, with its figures spelt out, and English words."""
    import wetext  # loads its grammars on import

    with suppress(AssertionError):  # how it reports text that its grammar rejects
        text = wetext.normalize(text, lang="zh", traditional_to_simple=True)
    return re.findall(rf"[{HAN}]|[^\W_{HAN}]+", text.lower())


class Judges:
    """Whisper, Resemblyzer and DNSMOS, on samples at `FS`."""

    def __init__(self, whisper: str, device: torch.device) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # Resemblyzer's old imports
                import resemblyzer
                from speechmos import dnsmos
        except ImportError as error:
            raise InputError(f"{error}. Install espnet_pgpt with its `score` extra.") from error
        self.trim, self.dnsmos = resemblyzer.preprocess_wav, dnsmos.run
        self.speaker_encoder = resemblyzer.VoiceEncoder(device, verbose=False)
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        try:
            self.processor: Any = WhisperProcessor.from_pretrained(whisper)
            self.whisper: Any = WhisperForConditionalGeneration.from_pretrained(whisper)
        except (OSError, ValueError) as error:
            raise InputError(f"{whisper}: cannot load Whisper: {error}") from error
        self.whisper.to(device, torch.float32)

    def transcribe(self, clips: Sequence[Samples], language: str = "en") -> list[str]:
        """Decode greedily."""
        long = max(map(len, clips)) > WHISPER_SAMPLES  # Whisper then moves on by its timestamps
        inputs = self.processor(
            list(clips),
            sampling_rate=FS,
            truncation=False,
            padding="longest" if long else "max_length",
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self.whisper.device)
        multilingual = self.whisper.generation_config.is_multilingual
        if language != "en" and not multilingual:
            raise InputError("The list has Mandarin, and this Whisper knows only English.")
        task = {"language": language, "task": "transcribe"} if multilingual else {}
        ids = self.whisper.generate(**inputs, **task, return_timestamps=long)
        return self.processor.batch_decode(ids, skip_special_tokens=True)

    def words(self, text: str, language: str = "en") -> list[str]:
        """Split by Whisper's English normaliser, which evens out spellings and numbers."""
        if language == "zh":
            return characters(text)
        return self.processor.tokenizer.normalize(text).split()

    def embed(self, samples: Samples) -> Samples:
        """Return Resemblyzer's embedding, which has unit length."""
        return self.speaker_encoder.embed_utterance(self.trim(samples))

    def quality(self, samples: Samples) -> float:
        """Return DNSMOS P.835's overall score, from 1 to 5."""
        return float(self.dnsmos(np.clip(samples, -1, 1), FS)["ovrl_mos"])
