"""Each file's scores, cached by its samples, so that no audio is scored twice."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from espnet_pgpt.constants import VERSION
from espnet_pgpt.data.audio import Samples, check_speech, read_audio
from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.metrics import Metrics
from espnet_pgpt.scoring.protocol import FS
from espnet_pgpt.utils.files import read_text

BATCH = 8
STORE = ".pgpt-scores.jsonl"


@dataclass(frozen=True)
class Scores:
    heard: str
    embedding: list[float]
    distill_mos: float | None = None
    dnsmos: float | None = None
    utmos: float | None = None


def read_speech(path: Path) -> Samples:
    samples = read_audio(path, FS)
    check_speech(samples, path)
    return samples


class ScoreCache:
    """Runs the `metrics`, and appends each result to a file in any `directory`."""

    def __init__(self, metrics: Metrics, directory: Path | None = None) -> None:
        store = directory and directory / STORE
        self.metrics, self.store = metrics, store
        self.known: dict[str, Scores] = {}
        for line in read_text(store).split("\n") if store and store.exists() else ():
            with suppress(ValueError, TypeError):  # a line that a kill cut short is scored again
                key, fields = json.loads(line)
                self.known[key] = Scores(**fields)
        # A model that is a local path counts as another once its files change.
        paths = [Path(v) for v in vars(metrics.protocol).values() if v and isinstance(v, str)]
        files = [file for path in paths for file in (path, *path.glob("*")) if file.is_file()]
        self.setup = VERSION, metrics.protocol, sorted(file.stat().st_mtime for file in files)

    def key(self, clip: Samples, language: str) -> str:
        return hashlib.sha256(ascii((self.setup, language)).encode() + clip.tobytes()).hexdigest()

    def add(self, key: str, clip: Samples, heard: str) -> None:
        embedding = self.metrics.embed(clip).tolist()
        self.known[key] = Scores(heard.strip(), embedding, **self.metrics.quality(clip))
        if self.store:
            self.store.parent.mkdir(parents=True, exist_ok=True)
            with self.store.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([key, asdict(self.known[key])]))

    def __call__(self, paths: Sequence[Path | None], language: str) -> Iterator[Scores | None]:
        """Yield None for a file that is missing, unreadable or silent."""
        for batch in itertools.batched(paths, BATCH):
            clips = {}
            for path in filter(None, batch):
                with suppress(InputError):
                    clips[path] = read_speech(path)
            keys = {path: self.key(clip, language) for path, clip in clips.items()}
            if new := {key: clips[path] for path, key in keys.items() if key not in self.known}:
                texts = self.metrics.transcribe(list(new.values()), language)
                for (key, clip), heard in zip(new.items(), texts, strict=True):
                    self.add(key, clip, heard)
            yield from (self.known[keys[path]] if path in keys else None for path in batch)
