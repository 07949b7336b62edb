"""One's own recordings: with a text file beside each, with a metadata.csv, or as Kaldi has them."""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from espnet_pgpt.data.audio import ENDINGS
from espnet_pgpt.data.corpora.metadata import read_metadata
from espnet_pgpt.data.tables import Utterance, by_speaker, read_data_dir
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_text

TEXT_ENDINGS = (".normalized.txt", ".txt", ".lab")
FEWEST, MOST_HELD = 6, 100


def visible_files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in folder.walk(follow_symlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        if "pgpt.sh" in files:  # a recipe, whose output is no recording
            folders.clear()
        yield from (parent / name for name in sorted(files) if not name.startswith("."))


def utterance(audio: Path, root: Path, text: str, speaker: str = "") -> Utterance:
    """Name it by its path. Unless a speaker is given, each folder is one."""
    place = audio.relative_to(root)
    speaker = unicodedata.normalize("NFC", speaker or "/".join(place.parts[:-1]) or "voice")
    speaker = re.sub(r"\W", "_", speaker)
    return Utterance(f"{speaker}-{re.sub(r'[^\w.-]', '_', place.stem)}", speaker, text, audio)


def beside_texts(folder: Path) -> Iterator[Utterance]:
    files, by_name = list(visible_files(folder)), dict[str, list[Path]]()
    for path in files:
        by_name.setdefault(str(path).lower(), []).append(path)
    for audio in (path for path in files if path.suffix.lower() in ENDINGS):
        stem = str(audio.with_suffix(""))
        texts = [p for ending in TEXT_ENDINGS for p in by_name.get(stem.lower() + ending, ())]
        if len(by_name[str(audio).lower()]) > 1:  # only case tells these recordings apart
            texts = [path for path in texts if str(path).startswith(stem)]
        yield utterance(audio, folder, read_text(texts[0]) if texts else "")


def from_metadata(path: Path) -> Iterator[Utterance]:
    folder, known = path.parent, dict[str, set[Path]]()
    for audio in (file for file in visible_files(folder) if file.suffix.lower() in ENDINGS):
        for place in (audio.relative_to(folder), Path(audio.name), audio):
            for form in (place, place.with_suffix("")):
                known.setdefault(str(form).lower(), set()).add(audio)

    def matches(name: str) -> set[Path]:
        return known.get(name.replace("\\", "/").removeprefix("./").lower(), set())

    for name, speaker, text in read_metadata(path, lambda name: bool(matches(name))):
        if len(matches(name)) > 1:
            raise InputError(f"{path}: {name} may be any of {sorted(map(str, matches(name)))}.")
        absent = folder / (re.sub(r"[/\\]", "_", name) or "unnamed")  # the audio check lists it
        yield utterance(min(matches(name), default=absent), folder, text, speaker)


def from_kaldi(directory: Path) -> Iterator[Utterance]:
    """A relative path starts at the directory, or else above its `data/<set>`."""
    for found in read_data_dir(directory):
        if str(found.audio).endswith("|"):
            raise InputError(f"{directory}/wav.scp: {found.id} is a command. Name a file instead.")
        near = directory / found.audio
        yield replace(found, audio=near if near.exists() else directory.parent.parent / found.audio)


def find_utterances(source: Path) -> list[Utterance]:
    source = source.resolve()
    if not source.exists():
        raise InputError(f"{source}: no such file or folder.")
    tables = (
        [source] if source.is_file() else list(source.glob("metadata.csv", case_sensitive=False))
    )
    if (source / "wav.scp").exists():
        utterances = list(from_kaldi(source))
    else:
        utterances = list(from_metadata(tables[0]) if tables else beside_texts(source))
    if twice := [key for key, count in Counter(u.id for u in utterances).items() if count > 1]:
        paths = " and ".join(str(u.audio) for u in utterances if u.id == twice[0])
        raise InputError(f"{paths} would both be {twice[0]}. Rename or remove one.")
    if (usable := sum(bool(u.text.strip()) for u in utterances)) < FEWEST:
        raise InputError(
            f"{source} has {len(utterances)} recordings, {usable} of them with a text, "
            f"and {FEWEST} are needed. Put a.txt beside a.wav, or rows `a|text` in a metadata.csv."
        )
    return utterances


def split(utterances: list[Utterance]) -> dict[str, list[Utterance]]:
    """Give `dev` and `test` a twentieth each, in pairs by one speaker, who prompt each other."""
    groups = by_speaker(u for u in utterances if u.text.strip() and u.audio.exists()).values()
    pairs = [group[n : n + 2] for group in groups for n in range(0, len(group), 2)]
    random.Random(0).shuffle(pairs)
    pairs.sort(key=len, reverse=True)
    count = max(1, min(len(utterances) // 20, MOST_HELD) // 2)
    dev, test = ([u for pair in pairs[n : n + count] for u in pair] for n in (0, count))
    held = {*dev, *test}
    return {"train": [u for u in utterances if u not in held], "dev": dev, "test": test}
