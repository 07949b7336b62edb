"""Time stage 1 on an mp3 repeated to some lengths, and print its CPU seconds and peak memory.

It reads, detects speech, cuts and writes the tables. Whisper, the speaker embeddings and the
previews, which each take a clip at a time, are left out.
"""

import argparse
import contextlib
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np

from espnet_pgpt.data.containers import open_track
from espnet_pgpt.data.corpora.transcripts import Heard
from espnet_pgpt.recordings import labelling, review, speakers
from espnet_pgpt.recordings.prepare import prepare_own


def hear(clips: list[np.ndarray], *_: object) -> list[Heard]:
    texts = (" ".join(f"w{'abcdefghijk'[n % 11]}" for n in range(len(c) // 6000)) for c in clips)
    return [Heard(text, 1.0, 0.0, 1.0) for text in texts]


def measure(source: Path, minutes: float) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch.object(labelling, "load_whisper", lambda _: SimpleNamespace(hear=hear)),
        mock.patch.object(speakers, "embed", lambda _: speakers.SIZE**-0.5),
        mock.patch.object(review, "write_preview", lambda *_: None),
    ):
        with Path("long.mp3").open("wb") as file:
            for _ in range(round(60 * minutes / open_track(source).seconds)):
                file.write(source.read_bytes())
        start = time.process_time()
        prepare_own(Path("long.mp3"), Path("data"), "none", "en")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{minutes:g} minutes: {time.process_time() - start:.1f} s, {peak} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mp3", type=Path)
    parser.add_argument("minutes", type=float, nargs="+")
    args = parser.parse_args()
    for minutes in args.minutes:
        fresh = multiprocessing.get_context("spawn")
        (process := fresh.Process(target=measure, args=(args.mp3.resolve(), minutes))).start()
        process.join()
