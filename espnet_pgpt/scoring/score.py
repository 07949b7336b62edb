"""Scoring folders of `<id>.wav` against a list."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from torchaudio.functional import edit_distance

from espnet_pgpt.data.audio import Samples, check_speech, read_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.data.progress import progress
from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.judges import FS, Judges
from espnet_pgpt.text.normalize import is_mandarin

BATCH = 8
OTHER_PROMPTS = 100
FORMATS = {"wer": ".1f", "sim": ".3f", "sim_others": ".3f", "dnsmos": ".2f", "missing": "d"}


@dataclass(frozen=True)
class Result:
    """One row's scores. The defaults, the worst, are for a missing, unreadable or silent file."""

    id: str
    words: int
    errors: int
    heard: str = ""
    sim: float = 0.0
    sim_others: float | None = None
    dnsmos: float = 1.0
    missing: bool = True


def summarize(results: Sequence[Result]) -> dict[str, float | None]:
    """Pool the word errors, as a percentage, and average the rest."""
    others = [result.sim_others for result in results if result.sim_others is not None]
    return {
        "wer": 100 * sum(r.errors for r in results) / max(1, sum(r.words for r in results)),
        "sim": fmean(result.sim for result in results),
        "sim_others": fmean(others) if others else None,
        "dnsmos": fmean(result.dnsmos for result in results),
        "missing": sum(result.missing for result in results),
    }


def language_of(row: Row) -> str:
    return "zh" if is_mandarin(row.text) else "en"


def read_speech(path: Path) -> Samples:
    samples = read_audio(path, FS)
    check_speech(samples, path)
    return samples


class Scorer:
    """Scores any number of folders against one list."""

    def __init__(self, rows: Sequence[Row], judges: Judges) -> None:
        self.rows, self.judges = rows, judges
        prompts = dict.fromkeys(row.prompt for row in rows)
        self.voices = {path: judges.embed(read_speech(path)) for path in prompts}

    def __call__(self, directory: Path) -> list[Result]:
        results = []
        batches = (
            (language, rows)
            for language, run in itertools.groupby(sorted(self.rows, key=language_of), language_of)
            for rows in itertools.batched(run, BATCH)
        )
        with progress(len(self.rows), f"score {directory.name}") as bar:
            for language, rows in batches:
                clips = {}
                for row in rows:
                    try:
                        clips[row] = read_speech(row.output(directory))
                    except InputError:
                        words = len(self.judges.words(row.text, language))
                        results.append(Result(row.id, words, errors=words))
                heard = self.judges.transcribe(list(clips.values()), language) if clips else []
                results += map(self.judge, clips, clips.values(), heard)
                bar.update(len(rows))
        return results

    def judge(self, row: Row, clip: Samples, heard: str) -> Result:
        words, found = (self.judges.words(text, language_of(row)) for text in (row.text, heard))
        voice = self.judges.embed(clip)
        # A list names no speakers, but most other prompts are another's, and so is the median.
        others = (other for path, other in self.voices.items() if path != row.prompt)
        similarities = [float(voice @ other) for other in itertools.islice(others, OTHER_PROMPTS)]
        return Result(
            row.id,
            len(words),
            edit_distance(words, found),
            heard.strip(),
            sim=float(voice @ self.voices[row.prompt]),
            sim_others=median(similarities) if similarities else None,
            dnsmos=self.judges.quality(clip),
            missing=False,
        )


def tabulate(summaries: Mapping[str, Mapping[str, float | None]]) -> str:
    """Return a Markdown table of what `summarize` gave for each system."""
    lines = ["| system | " + " | ".join(FORMATS) + " |", "|---" * (1 + len(FORMATS)) + "|"]
    for name, summary in summaries.items():
        cells = ["" if summary[k] is None else format(summary[k], f) for k, f in FORMATS.items()]
        lines.append("| " + " | ".join([re.sub(r"([|<\\])", r"\\\1", name), *cells]) + " |")
    return "\n".join(lines)
