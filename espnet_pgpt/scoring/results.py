"""Scoring each system's files against a list."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from espnet_pgpt.data.audio import Samples
from espnet_pgpt.data.lists import Files, Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.cache import ScoreCache, Scores, read_speech
from espnet_pgpt.scoring.words import Edit, align, count_tones
from espnet_pgpt.text.normalize import is_mandarin
from espnet_pgpt.utils.progress import progress

OTHER_PROMPTS = 100


@dataclass(frozen=True)
class Result:
    """One row's scores. A file that is missing, unreadable or silent gets the worst."""

    id: str
    words: int
    errors: int
    heard: str = ""
    language: str = "en"
    tones: tuple[int, int] = (0, 0)  # the wrong ones, and the syllables that are otherwise right
    sim: float = 0.0
    sim_target: float | None = None
    sim_others: float | None = None
    distill_mos: float | None = None
    dnsmos: float | None = None
    utmos: float | None = None
    missing: bool = True
    edits: Sequence[Edit] = field(default=(), repr=False)


def language_of(text: str) -> str:
    return "zh" if is_mandarin(text) else "en"


class Scorer:
    """Scores any number of systems against one list."""

    def __init__(self, rows: Sequence[Row], cache: ScoreCache) -> None:
        self.rows, self.cache, self.metrics = rows, cache, cache.metrics
        prompts = [*dict.fromkeys(row.prompt for row in rows)]
        self.voices: dict[Path | None, Samples] = {path: self.embed(path) for path in prompts}
        self.prompts = np.array([*self.voices.values()][:: 1 + len(prompts) // OTHER_PROMPTS])
        for target in filter(None, {row.recording for row in rows} - self.voices.keys()):
            with suppress(InputError):  # the recordings' own row counts it as missing
                self.voices[target] = self.embed(target)

    def embed(self, path: Path) -> Samples:
        return self.metrics.embed(read_speech(path))

    def __call__(self, name: str, files: Files) -> list[Result]:
        results = {}
        languages = [language_of(row.text) for row in self.rows]
        with progress(len(self.rows), f"score {name}") as bar:
            for language in sorted(set(languages)):
                places = [n for n, own in enumerate(languages) if own == language]
                found = self.cache([files[n] for n in places], language)
                for place, scores in zip(places, found, strict=True):
                    results[place] = self.result(self.rows[place], scores)
                    bar.update()
        return [results[place] for place in range(len(self.rows))]

    def result(self, row: Row, scores: Scores | None) -> Result:
        language, text = language_of(row.text), scores.heard if scores else ""
        said, heard = (self.metrics.words(own, language) for own in (row.text, text))
        edits, target = align(said, heard), self.voices.get(row.recording)
        voice = scores.embedding if scores else np.zeros_like(self.voices[row.prompt])
        quality: dict[str, Any] = {n: getattr(scores, n, 1.0) for n in self.metrics.predictors}
        wrong, syllables = (
            count_tones(said, heard if scores else said) if language == "zh" else (0, 0)
        )
        return Result(
            row.id,
            len(said),
            sum(edit.kind != "correct" for edit in edits),
            text,
            language,
            (wrong if scores else syllables, syllables),
            sim=float(self.voices[row.prompt] @ voice),
            sim_target=None if target is None else float(target @ voice),
            sim_others=self.to_others(row, scores.embedding) if scores else None,
            missing=scores is None,
            edits=edits,
            **quality,
        )

    def to_others(self, row: Row, voice: Sequence[float]) -> float | None:
        """A list names no speakers, so a prompt is another's if it is unlike the row's own."""
        unlike = self.prompts @ self.voices[row.prompt] < self.metrics.protocol.same_speaker
        return float(np.median(self.prompts[unlike] @ voice)) if unlike.any() else None
