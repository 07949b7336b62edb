"""Common Voice: `<locale>/validated.tsv`, and the mp3s in `<locale>/clips`."""

import random
import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.corpora.metadata import read_metadata
from espnet_pgpt.data.locations import Segment
from espnet_pgpt.data.pauses import FRAME, spoken_span
from espnet_pgpt.data.tables import Utterance, by_speaker, fill_table
from espnet_pgpt.data.vad import FS
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import file_state, read_text

TABLE, TRIMS = "validated.tsv", ".trims"
LOCALES = re.compile(r"en|zh-(CN|TW)")
"""Those that the text front end reads."""

DIGITS = 12
"""Of a `client_id`'s 128. A hundred thousand speakers collide in one release of 50,000."""

HELD_CLIPS = range(4, 11)
"""A held-out speaker needs clips to prompt each other, and should cost training few."""


def find_tables(root: Path) -> list[Path]:
    """Take one of the tables, a locale's folder, a release's, or the one that it is in."""
    if root.suffix == ".tsv" and (root.parent / TABLE).is_file():
        return [root]
    if (root / TABLE).is_file():
        return [root / TABLE]
    below = [*root.glob(f"*/{TABLE}"), *root.glob(f"cv-corpus*/*/{TABLE}")]
    return sorted(table for table in below if LOCALES.fullmatch(table.parent.name))


def read_exclusions(words: Collection[str]) -> tuple[str, ...]:
    """Each word is the start of a `client_id`, or a file with one on each line."""
    texts = (read_text(Path(word)) if Path(word).is_file() else word for word in words)
    starts = tuple(start for text in texts for start in re.findall(r'[^\s,;"]+', text.lower()))
    if wrong := [start for start in starts if not re.fullmatch("[0-9a-f]+", start)]:
        raise InputError(f"--exclude: {wrong[0]} is neither a file nor the start of a client_id.")
    return starts


def read_clips(table: Path, excluded: tuple[str, ...] = ()) -> Iterator[Utterance]:
    clips = table.parent.absolute() / "clips"
    for name, client, text in read_metadata(table, lambda name: name.endswith(".mp3")):
        if not client:
            raise InputError(f"{table} gives no client_id for {name}.")
        if not client.startswith(excluded):
            speaker, number = client[:DIGITS], Path(name).stem.rpartition("_")[2][:DIGITS]
            yield Utterance(f"{speaker}-{number}", speaker, text, clips / name)


def split(
    utterances: Sequence[Utterance], held_out: int, clips_per_speaker: int | None
) -> dict[str, list[Utterance]]:
    """Give `dev` and `test` so many speakers in turn, but at most a fifth, and `train` the rest."""
    groups = list(by_speaker(utterances).values())
    if len(groups) < 3:
        raise InputError(f"{len(groups)} speakers are too few to hold any out for dev and test.")
    random.Random(0).shuffle(groups)
    groups.sort(key=lambda group: (len(group) not in HELD_CLIPS, len(group) < 2, len(group) > 10))
    held = max(2, min(held_out, len(groups) // 5))
    dev, test = ([u for own in groups[n:held:2] for u in own[: HELD_CLIPS[-1]]] for n in (0, 1))
    train = [u for own in groups[held:] for u in own[:clips_per_speaker]]
    return {"train": train, "dev": dev, "test": test}


def speech_in(audio: Path) -> str:
    try:
        return " ".join(map(str, spoken_span(read_audio(audio, FS)) or ()))
    except InputError:
        return ""


def trim(utterances: Sequence[Utterance], store: Path) -> list[Utterance]:
    """Cut the silence and the clicks off both ends, as segments. `store` lets a rerun resume.

    A clip with no speech to be found loses its text, so that the audio check lists it.
    """
    clips = {f"{u.id}-{(file_state(u.audio) or [0])[0]}": u for u in utterances}
    with ThreadPoolExecutor() as pool:

        def measure(keys: Sequence[str]) -> Iterator[str]:
            return pool.map(speech_in, (clips[key].audio for key in keys))

        spans = fill_table(store, clips, measure, "trim", batch=256)
    trimmed = []
    for key, clip in clips.items():
        if times := [FRAME * int(frame) for frame in spans[key].split()]:
            trimmed.append(replace(clip, audio=Segment(clip.audio, *times).path))
        else:
            trimmed.append(replace(clip, text=""))
    return trimmed
