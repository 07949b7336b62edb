"""One's own recordings: of any length, with or without texts, or listed in a table."""

import os
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from espnet_pgpt.data.audio import ENDINGS, RARER_ENDINGS, is_recording
from espnet_pgpt.data.containers import open_track
from espnet_pgpt.data.corpora import commonvoice
from espnet_pgpt.data.corpora.metadata import read_metadata
from espnet_pgpt.data.locations import file_of
from espnet_pgpt.data.pipes import Pipes, words_of
from espnet_pgpt.data.tables import Utterance, by_speaker, is_pipe, read_data_dir
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils import subtitles
from espnet_pgpt.utils.files import read_text

TEXT_ENDINGS = (".normalized.txt", ".txt", ".lab")
SCRIPT_ENDINGS = (*TEXT_ENDINGS, *subtitles.ENDINGS, ".md", ".html", ".epub")
LANGUAGES = ("", ".en", ".en-us", ".en-gb", ".eng", ".zh")
"""What a download of subtitles puts before their ending."""

TEXT_FOLDERS = {"txt", "text", "texts", "transcripts"}
TABLE = re.compile(r"(?i)metadata[\w.-]*\.(csv|tsv|jsonl)|.*\.list")
"""The names of the tables that are read unasked. Another may hold anything about a recording."""

FEWEST, MOST_HELD = 6, 100
LONGEST_SENTENCE, MAX_HOURS = 40, 12
PIPED = Path("data/.piped")


@dataclass(frozen=True)
class Recording:
    """One that is to be cut into clips. Its `script` is a text of all of it, or subtitles."""

    id: str
    speaker: str
    audio: Path
    seconds: float
    script: Path | None


@dataclass
class Corpus:
    utterances: list[Utterance] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list)
    pipes: Pipes | None = None  # which must run before the utterances can be read
    untrimmed: bool = False  # as Common Voice's clips are
    unused: list[Path] = field(default_factory=list)  # files that may hold the recordings' texts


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


def absolute(source: Path) -> Path:
    """Resolve a corpus's path, but for a link to a recording, beside which its text lies."""
    linked = source.is_file() and is_recording(source)
    return source.parent.resolve() / source.name if linked else source.resolve()


def namesakes(audio: Path) -> list[Path]:
    """Return the files beside a recording that have its name, with any ending."""
    start = f"{audio.stem.lower()}."
    return sorted({audio, *(p for p in audio.parent.iterdir() if p.name.lower().startswith(start))})


def recordings_in(files: Sequence[Path]) -> Iterator[Path]:
    usual = {path.with_suffix("") for path in files if path.suffix.lower() in ENDINGS}
    for path in files:
        if path.suffix.lower() in (ENDINGS if path.with_suffix("") in usual else RARER_ENDINGS):
            yield path


def parallel_stems(audio: Path, text_folders: Collection[Path]) -> Iterator[str]:
    """Yield where a text would be in a tree beside the audio's: VCTK's `txt/p225/p225_001`."""
    for folder in text_folders:
        if audio.is_relative_to(folder.parent):
            below = audio.parent.relative_to(folder.parent).parts[1:]
            yield str(folder.joinpath(*below, audio.stem.removesuffix("_mic1")))


def beside_texts(source: Path, files: Sequence[Path]) -> Corpus:
    """A short recording with a text is an utterance, as is one that the audio check will list."""
    alone, corpus, by_name = source.is_file(), Corpus(), dict[str, list[Path]]()
    for path in files:
        by_name.setdefault(str(path).lower(), []).append(path)
    folders = {above for folder in {f.parent for f in files} for above in (folder, *folder.parents)}
    text_folders = sorted(
        f for f in folders if f.name.lower() in TEXT_FOLDERS and source in f.parents
    )
    for audio in [source] if alone else recordings_in(files):
        if (mic1 := str(audio).lower().replace("_mic2.", "_mic1.")) != str(
            audio
        ).lower() and mic1 in by_name:
            continue  # VCTK has each sentence twice
        stem = str(audio.with_suffix(""))
        stems = [*(stem + language for language in LANGUAGES), str(audio)]
        stems += parallel_stems(audio, text_folders)
        names = (own.lower() + ending for ending in SCRIPT_ENDINGS for own in stems)
        texts = [path for name in names for path in by_name.get(name, ())]
        if len(by_name[str(audio).lower()]) > 1:  # only case tells these recordings apart
            texts = [path for path in texts if path.name.startswith(audio.stem)]
        texts = [path for path in texts if not is_plain(path) or read_text(path).strip()]
        text = read_text(texts[0]) if texts and is_plain(texts[0]) else ""
        found = utterance(audio, source.parent if alone else source, text)
        try:
            seconds = open_track(audio).seconds
        except InputError:
            if alone:
                raise
            seconds = 0
        if seconds > MAX_HOURS * 3600:
            raise InputError(f"{audio} lasts more than {MAX_HOURS} hours. Give it in parts.")
        if seconds > LONGEST_SENTENCE or (seconds and not text):
            script = texts[0] if texts else None
            corpus.recordings.append(Recording(found.id, found.speaker, audio, seconds, script))
        else:
            corpus.utterances.append(found)
    return corpus


def unused_texts(files: Sequence[Path], bare: Collection[Path]) -> Iterator[Path]:
    """Yield the files that have the name of a recording with no text, or hold it."""
    stems = {audio.stem.lower() for audio in bare}
    words = {re.findall(r"[\w-]+|$", stem)[0] for stem in stems}
    for path in files if stems else ():
        if path.suffix.lower() in (*SCRIPT_ENDINGS, ".csv", ".tsv", ".json", ".jsonl", ".data"):
            with path.open("rb") as file:
                start = file.read(2**16).decode(errors="ignore").replace("\0", "").lower()
            named = words.intersection(re.findall(r"[\w-]+", start))
            if path.stem.lower() in stems or len(named) >= min(len(words), 3):
                yield path


def is_plain(text: Path) -> bool:
    return text.name.lower().endswith(TEXT_ENDINGS)


def from_metadata(path: Path, root: Path) -> Iterator[Utterance]:
    """A row names a recording in the table's folder, or in `root` if that has none."""
    folder, known = path.parent, dict[str, set[Path]]()
    recordings = [*recordings_in([*visible_files(folder)])]
    for audio in recordings or recordings_in([*visible_files(folder := root)]):
        for place in (audio.relative_to(folder), Path(audio.name), audio):
            for form in (place, place.with_suffix("")):
                known.setdefault(str(form).lower(), set()).add(audio)
    here = {"", *(name.rpartition("/")[0] for name in known)}

    def matches(name: str) -> set[Path]:
        name = name.replace("\\", "/").lower()
        while name.rpartition("/")[0] not in here:  # the folders of another machine
            name = name.partition("/")[2]
        return known.get(name, set())

    for name, speaker, text in read_metadata(path, lambda name: bool(matches(name))):
        if len(matches(name)) > 1:
            raise InputError(f"{path}: {name} may be any of {sorted(map(str, matches(name)))}.")
        absent = folder / (re.sub(r"[/\\|]", "_", name) or "unnamed")  # the audio check lists it
        yield utterance(min(matches(name), default=absent), root, text, speaker)


def from_kaldi(directory: Path) -> Corpus:
    """A relative path starts at the directory, or else above its `data/<set>`."""
    above, table = directory.parent.parent, directory / "wav.scp"
    words = words_of(next(iter(Pipes(table, PIPED)), ""))
    near = any(os.path.isfile(f"{directory}/{word}") for word in words)  # noqa: PTH113
    pipes = Pipes(table, PIPED, directory if near else above)

    def locate(entry: str) -> Path:
        if is_pipe(entry):
            return pipes.locate(entry)
        return (directory if (directory / file_of(entry)).exists() else above) / entry

    return Corpus(list(read_data_dir(directory, locate)), pipes=pipes)


def from_folder(source: Path) -> Corpus:
    """A table speaks for all the recordings in its folder."""
    files = list(visible_files(source))
    tables = [path for path in files if TABLE.fullmatch(path.name)]
    whole = {table.parent for table in tables if table.name.lower() == "metadata.csv"}
    tables = [t for t in tables if t.parent not in whole or t.name.lower() == "metadata.csv"]
    listed = dict.fromkeys(own for table in tables for own in from_metadata(table, source))
    taken = {*(own.audio for own in listed), *(table.parent for table in tables)}
    others = [path for path in files if taken.isdisjoint((path, *path.parents))]
    corpus = beside_texts(source, others)
    corpus.utterances += listed
    corpus.unused = [*unused_texts(others, [r.audio for r in corpus.recordings if not r.script])]
    return corpus


def read_layout(source: Path) -> Corpus:
    if not source.exists():
        raise InputError(f"{source}: no such file or folder.")
    if (source / "wav.scp").exists():
        return from_kaldi(source)
    if tables := commonvoice.find_tables(source):
        return Corpus(
            [u for table in tables for u in commonvoice.read_clips(table)], untrimmed=True
        )
    if source.is_dir():
        return from_folder(source)
    if source.suffix.lower() in subtitles.ENDINGS:
        raise InputError(
            f"{source} holds subtitles. Name their recording, and keep them beside it."
        )
    if is_recording(source):
        return beside_texts(source, namesakes(source))
    return Corpus(list(from_metadata(source, source.parent)))


def find_corpus(source: Path) -> Corpus:
    corpus = read_layout(source := absolute(source))
    found: list[Utterance | Recording] = [*corpus.utterances, *corpus.recordings]
    if twice := [key for key, count in Counter(u.id for u in found).items() if count > 1]:
        paths = " and ".join(str(u.audio) for u in found if u.id == twice[0])
        raise InputError(f"{paths} would both be {twice[0]}. Rename one, or remove it or its row.")
    usable = sum(bool(u.text.strip()) for u in corpus.utterances)
    if usable + sum(max(1, r.seconds // 4) for r in corpus.recordings) < FEWEST:
        raise InputError(
            f"{source} holds too little: {usable} sentences with a text, where {FEWEST} are "
            f"needed, and {sum(r.seconds for r in corpus.recordings):.0f} seconds of other audio. "
            "Give a few minutes of speech."
        )
    return corpus


def split(utterances: list[Utterance]) -> dict[str, list[Utterance]]:
    """Give `dev` and `test` a twentieth each, in pairs by one speaker, who prompt each other."""
    usable = (u for u in utterances if u.text.strip() and Path(file_of(u.audio)).exists())
    groups = by_speaker(usable).values()
    pairs = [group[n : n + 2] for group in groups for n in range(0, len(group), 2)]
    random.Random(0).shuffle(pairs)
    pairs.sort(key=len, reverse=True)
    count = max(1, min(len(utterances) // 20, MOST_HELD) // 2)
    dev, test = ([u for pair in pairs[n : n + count] for u in pair] for n in (0, count))
    held = {*dev, *test}
    return {"train": [u for u in utterances if u not in held], "dev": dev, "test": test}
