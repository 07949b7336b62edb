"""Applying a person's edits wherever the speech that they were made for is heard."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from numpy.typing import NDArray

from espnet_pgpt.data.containers import Track
from espnet_pgpt.recordings import review
from espnet_pgpt.recordings.clips import CutRecording
from espnet_pgpt.recordings.corrections import TRANSCRIPTS
from espnet_pgpt.recordings.fingerprints import ROWS, Finder, fingerprint
from espnet_pgpt.recordings.store import STORE, Stretch, load, stored

DELETED = f"deleted from {TRANSCRIPTS}"
PRINTS = STORE / "fingerprints"


def fingerprint_of(name: str, audio: Path) -> NDArray:
    """It is kept, as the recording may be gone by the time that an edit is seen."""
    return stored(PRINTS / f"{name}.npz", lambda: {"rows": fingerprint(Track(audio))})["rows"]


def edited_speech(stretches: Iterable[Stretch]) -> Iterator[tuple[str, NDArray]]:
    """Of a recording that only release 0.5.0 has seen, the clips' previews may be left."""
    for digest, own in itertools.groupby(sorted(stretches), lambda stretch: stretch.digest):
        rows = load(path)["rows"] if (path := PRINTS / f"{digest}.npz").exists() else None
        for stretch in own:
            key, (start, end) = str(stretch), stretch.span
            preview = review.FOLDER / review.preview_of(key)
            if rows is not None:
                yield key, rows[ROWS * start : ROWS * end].copy()
            elif preview.exists() or (PRINTS / f"{key}.npz").exists():
                yield key, fingerprint_of(key, preview)


def apply_edits(edits: Mapping[str, str], recordings: Sequence[CutRecording]) -> list[str]:
    """Return the keys of those that apply nowhere.

    A deletion holds for any part of its speech, and a text only for all of it, unchanged.
    """
    for recording in recordings:
        fingerprint_of(recording.digest, recording.source.audio)
    stretches = {key: Stretch.named(key) for key in edits}
    find, applied = Finder(dict(edited_speech(stretches.values()))), set()
    for recording in recordings if edits else ():
        places = {key: [s.span] * (s.digest == recording.digest) for key, s in stretches.items()}
        for match in find(fingerprint_of(recording.digest, recording.source.audio)):
            if match.whole or not edits[match.key]:
                places[match.key].append(match.place)
        for key, text in edits.items():
            for place in dict.fromkeys(places[key]):
                applied.add(key)
                if text:
                    recording.correct(place, text)
                else:
                    recording.leave_out(place, DELETED)
    return [key for key in edits if key not in applied]
