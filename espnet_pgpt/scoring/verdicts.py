"""What the judges make of each file, kept so that no file is heard twice."""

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
from espnet_pgpt.scoring.judges import Judges
from espnet_pgpt.scoring.protocol import FS
from espnet_pgpt.utils.files import read_text

BATCH = 8


@dataclass(frozen=True)
class Verdict:
    heard: str
    voice: list[float]
    distill_mos: float | None = None
    dnsmos: float | None = None
    utmos: float | None = None


def read_speech(path: Path) -> Samples:
    samples = read_audio(path, FS)
    check_speech(samples, path)
    return samples


class Verdicts:
    """Asks the `judges`, and adds each answer to the file `store`, if there is one."""

    def __init__(self, judges: Judges, store: Path | None = None) -> None:
        self.judges, self.store = judges, store
        self.known: dict[str, Verdict] = {}
        for line in read_text(store).split("\n") if store and store.exists() else ():
            with suppress(ValueError, TypeError):  # a line that a kill cut short is judged again
                key, fields = json.loads(line)
                self.known[key] = Verdict(**fields)
        # A judge that is a local path counts as another once its files change.
        paths = [Path(v) for v in vars(judges.protocol).values() if v and isinstance(v, str)]
        files = [file for path in paths for file in (path, *path.glob("*")) if file.is_file()]
        self.panel = VERSION, judges.protocol, sorted(file.stat().st_mtime for file in files)

    def key(self, clip: Samples, language: str) -> str:
        return hashlib.sha256(ascii((self.panel, language)).encode() + clip.tobytes()).hexdigest()

    def add(self, key: str, clip: Samples, heard: str) -> None:
        voice = self.judges.embed(clip).tolist()
        self.known[key] = Verdict(heard.strip(), voice, **self.judges.quality(clip))
        if self.store:
            self.store.parent.mkdir(parents=True, exist_ok=True)
            with self.store.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([key, asdict(self.known[key])]))

    def __call__(self, paths: Sequence[Path | None], language: str) -> Iterator[Verdict | None]:
        """Yield None for a file that is missing, unreadable or silent."""
        for batch in itertools.batched(paths, BATCH):
            clips = {}
            for path in filter(None, batch):
                with suppress(InputError):
                    clips[path] = read_speech(path)
            keys = {path: self.key(clip, language) for path, clip in clips.items()}
            if new := {key: clips[path] for path, key in keys.items() if key not in self.known}:
                texts = self.judges.transcribe(list(new.values()), language)
                for (key, clip), heard in zip(new.items(), texts, strict=True):
                    self.add(key, clip, heard)
            yield from (self.known[keys[path]] if path in keys else None for path in batch)
