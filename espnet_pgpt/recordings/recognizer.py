"""Whisper, which transcribes for the scorer and for corpora that lack text or punctuation."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import logging as transformers_logging

from espnet_pgpt.constants import FRONTEND_FS
from espnet_pgpt.data.audio import Samples
from espnet_pgpt.data.corpora.transcripts import Heard
from espnet_pgpt.errors import InputError

WINDOW = 30 * FRONTEND_FS


class Choices(transformers.LogitsProcessor):
    """Notes the log-probability of each step's likeliest token, which greedy decoding takes."""

    def __init__(self) -> None:
        self.logprobs: list[torch.Tensor] = []

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        self.logprobs.append(scores.log_softmax(-1).amax(-1))
        return scores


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
        ids = self.model.generate(
            **inputs, **self.task(language), **options, return_timestamps=long
        )
        return self.processor.batch_decode(ids, skip_special_tokens=True)

    def task(self, language: str) -> dict[str, str]:
        if self.model.generation_config.is_multilingual:
            return {"language": language, "task": "transcribe"}
        if language != "en":
            raise InputError(
                f"There is Mandarin to transcribe, and {self.name} knows only English."
            )
        return {}

    @torch.no_grad()
    def hear(self, clips: Sequence[Samples], language: str, max_tokens: int) -> list[Heard]:
        """Transcribe clips of at most 30 seconds, with what tells an invention from speech."""
        config, task = self.model.generation_config, self.task(language)
        mels = self.processor(list(clips), sampling_rate=FRONTEND_FS, return_tensors="pt")
        mels = mels.input_features.to(self.device, self.dtype)
        encoded = BaseModelOutput(torch.cat([self.model.get_encoder()(m[None])[0] for m in mels]))
        start = torch.full((len(clips), 1), config.decoder_start_token_id, device=self.device)
        first = self.model(encoder_outputs=encoded, decoder_input_ids=start, use_cache=False)
        probs = first.logits[:, 0].float().softmax(-1)
        no_speech = probs[:, config.no_timestamps_token_id - 1]
        spoken = torch.ones_like(no_speech)
        if task:
            languages = probs[:, list(config.lang_to_id.values())].sum(1)
            spoken = probs[:, config.lang_to_id[f"<|{language}|>"]] / languages
        ids = self.model.generate(
            encoder_outputs=encoded,
            logits_processor=transformers.LogitsProcessorList([choices := Choices()]),
            max_new_tokens=max_tokens,
            force_unique_generate_call=True,
            **task,
        )[:, -len(choices.logprobs) :]
        said = ids < config.eos_token_id  # the special tokens come last in the vocabulary
        mean = (torch.stack(choices.logprobs, 1) * said).sum(1) / said.sum(1).clamp(min=1)
        texts = self.processor.batch_decode(ids, skip_special_tokens=True)
        figures = torch.stack([mean.exp(), no_speech, spoken], 1).tolist()
        return [
            Heard(" ".join(text.split()), *(round(figure, 3) for figure in own))
            for text, own in zip(texts, figures, strict=True)
        ]

    def words(self, text: str) -> list[str]:
        """Split by its English normaliser, which evens out spellings and numbers.

        Left alone, that drops whatever stands in brackets, and keeps a dot of "..." as a word.
        """
        plain = re.sub(r"[][()<>…]|\.(?:\s*\.)+", " ", text.replace("’", "'"))
        words = self.processor.tokenizer.normalize(plain).split()
        return [word for word in words if any(map(str.isalnum, word))]
