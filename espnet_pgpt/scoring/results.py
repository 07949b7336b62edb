"""Scoring each system's files against a list."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

from espnet_pgpt.data.lists import Files, Row
from espnet_pgpt.scoring.cache import ScoreCache, Scores, read_speech
from espnet_pgpt.scoring.words import Edit, align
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
    sim: float = 0.0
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
        prompts = dict.fromkeys(row.prompt for row in rows)
        self.voices = {path: self.metrics.embed(read_speech(path)) for path in prompts}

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
        texts = row.text, scores.heard if scores else ""
        said, heard = (self.metrics.words(text, language_of(row.text)) for text in texts)
        edits = align(said, heard)
        counts = row.id, len(said), sum(edit.kind != "correct" for edit in edits)
        if scores is None:
            worst: dict[str, Any] = dict.fromkeys(self.metrics.predictors, 1.0)
            return replace(Result(*counts, edits=edits), **worst)
        # A list names no speakers, but most other prompts are another's, and so is the median.
        others = (other for path, other in self.voices.items() if path != row.prompt)
        similarities = [
            float(o @ scores.embedding) for o in itertools.islice(others, OTHER_PROMPTS)
        ]
        return Result(
            *counts,
            scores.heard,
            sim=float(self.voices[row.prompt] @ scores.embedding),
            sim_others=median(similarities) if similarities else None,
            distill_mos=scores.distill_mos,
            dnsmos=scores.dnsmos,
            utmos=scores.utmos,
            missing=False,
            edits=edits,
        )
