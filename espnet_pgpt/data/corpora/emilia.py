"""Emilia and Emilia-YODAS: WebDataset tars of mp3 and json, or jsonl files beside mp3 folders."""

import hashlib
import heapq
import itertools
import json
import re
import tarfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from espnet_pgpt.data.audio import ENDINGS
from espnet_pgpt.data.corpora.transcripts import fault_in
from espnet_pgpt.data.locations import tar_member
from espnet_pgpt.data.tables import Utterance, iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import count_lines, reading, writing

HELD_CLIPS = 5
"""The most that a held-out speaker gives."""

type Entry = tuple[str, bytes | None, Path | None]
"""A clip's name, its JSON, and its audio. A jsonl's rows name their own audio."""


def language_of(source: Path) -> str:
    return source.name[:2].lower()


def find_sources(root: Path, languages: Collection[str]) -> list[Path]:
    """Return the tars and jsonl files, named like `EN-B000000`, up to two folders down."""
    for_depth = (root.resolve().glob("*/" * depth + "??[-_]B[0-9]*.*") for depth in range(3))
    sources = sorted(
        path
        for path in itertools.chain(*for_depth)
        if path.suffix in (".tar", ".jsonl") and language_of(path) in languages
    )
    if not sources:
        raise InputError(
            f"{root} holds no file like Emilia/EN/EN-B000000.tar or EN/EN_B00000.jsonl. "
            "Set EMILIA to the corpus's folder, and unpack any .tar.gz in it."
        )
    return sources


def tar_entries(path: Path) -> Iterator[Entry]:
    """Pair members by stem, reading none of the audio. A damaged tar ends with a bare entry."""
    texts: dict[str, bytes] = {}
    sounds: dict[str, Path] = {}
    try:
        with tarfile.open(path, "r:") as tar:
            for member in tar:
                stem, dot, ending = member.name.rpartition("/")[2].rpartition(".")
                if not member.isfile() or stem.startswith("._"):
                    continue
                if ending == "json" and (file := tar.extractfile(member)):
                    texts[stem] = file.read()
                elif dot + ending in ENDINGS:
                    sounds[stem] = tar_member(path, member.offset_data, member.size)
    except (tarfile.TarError, OSError):
        yield path.name, None, None
    for stem in dict.fromkeys([*texts, *sounds]):
        yield stem, texts.get(stem), sounds.get(stem)


def jsonl_entries(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield f"{path.name}:{number}", line, None


def read_source(path: Path) -> Iterator[Utterance | tuple[str, str]]:
    """Yield each clip as an utterance, or as its id and why it is left out."""
    in_tar = path.suffix == ".tar"
    for name, content, audio in tar_entries(path) if in_tar else jsonl_entries(path):
        if content is None:
            yield name, "no transcript" if audio else "damaged tar"
            continue
        try:
            row = json.loads(content)
            key, speaker = (
                re.sub(r"[\s/\\|]", "_", v) for v in (row.get("id") or row["_id"], row["speaker"])
            )
            fault = fault_in(row["text"], row["language"].lower(), float(row["duration"]))
            audio = audio if in_tar else path.parent / row["wav"]
        except (ValueError, KeyError, TypeError, AttributeError):
            yield name, "damaged record"
            continue
        if row["language"].lower() != language_of(path):
            yield key, "another language"
        elif fault or audio is None:
            yield key, fault or "no audio"
        else:
            key = key if key.startswith(f"{speaker}_W") and "id" in row else f"{speaker}+{key}"
            yield Utterance(key, speaker, row["text"], audio)


@dataclass(frozen=True)
class Index:
    """What one source holds, kept on disk so that a rerun need not read the source again."""

    path: Path
    language: str

    @classmethod
    def build(cls, source: Path, cache: Path) -> Self:
        state = f"{source} {source.stat().st_size} {source.stat().st_mtime_ns}"
        index = cls(cache / hashlib.sha256(ascii(state).encode()).hexdigest(), language_of(source))
        if not index.path.exists():
            with writing(index.path) as kept, writing(index.path.with_suffix(".out")) as out:
                for clip in read_source(source):
                    if isinstance(clip, Utterance):
                        print(clip.to_line(), file=kept)
                    else:
                        print(*clip, file=out)
        return index

    def count(self) -> int:
        return count_lines(self.path)

    def utterances(self) -> Iterator[Utterance]:
        with reading(self.path) as file:
            yield from map(Utterance.from_line, file)

    def speakers(self) -> Counter[str]:
        with reading(self.path) as file:
            return Counter(line.partition("\t")[0] for line in file)

    def filtered(self) -> Iterator[tuple[str, str]]:
        return iter_table(self.path.with_suffix(".out"))


def hold_out(indexes: Sequence[Index], speakers: int) -> dict[str, list[Utterance]]:
    """Draw so many speakers of each language, but at most a fifth, for `dev` and `test` in turn."""
    sets: dict[str, list[Utterance]] = {"dev": [], "test": []}
    turns = itertools.cycle(sets.values())
    for language in sorted({index.language for index in indexes}):
        total, drawn = 0, dict[str, tuple[bool, bytes, int]]()
        for place, index in enumerate(indexes):
            counts = index.speakers() if index.language == language else Counter()
            total += len(counts)
            # One with a single clip would have to be its own prompt, so it comes last.
            drawn |= {
                s: (n < 2, hashlib.sha256(s.encode()).digest(), place) for s, n in counts.items()
            }
            drawn = dict(heapq.nsmallest(speakers, drawn.items(), key=lambda item: item[1]))
        for speaker, (*_, place) in list(drawn.items())[: min(max(2, total // 5), total - 1)]:
            own = (u for u in indexes[place].utterances() if u.speaker == speaker)
            next(turns).extend(itertools.islice(own, HELD_CLIPS))
    if not all(sets.values()):
        raise InputError("There are too few speakers to hold any out for dev and test.")
    return sets
