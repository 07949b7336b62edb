"""Encoding by FFmpeg: the files that libsndfile cannot write, and streams."""

import io
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from espnet_pgpt.data.audio import BLOCK_SAMPLES, Samples

STREAM_FS = 24000
"""The rate of OpenAI's speech. Programs take it for granted, above all where there is no header."""


class Format(NamedTuple):
    container: str
    codec: str
    media_type: str
    bit_rate: int = 0
    fs: int | None = None  # if it cannot take just any
    options: Mapping[str, str] = {}


STREAM_FORMATS = {
    "mp3": Format("mp3", "libmp3lame", "audio/mpeg", 64000),
    "opus": Format("ogg", "libopus", "audio/ogg", 40000, 48000, {"page_duration": "100000"}),
    "aac": Format("adts", "aac", "audio/aac", 48000, options={"write_id3v2": "1"}),
    "flac": Format("flac", "flac", "audio/flac"),
    "wav": Format("wav", "pcm_s16le", "audio/wav"),
    "pcm": Format("s16le", "pcm_s16le", "audio/pcm", fs=STREAM_FS),
}
MP4 = Format("ipod", "aac", "audio/mp4", 48000)
FILE_FORMATS = {"opus": STREAM_FORMATS["opus"], "m4a": MP4, "m4b": MP4}

OPTIONS = {"fflags": "+bitexact", "flush_packets": "1"}
"""The same samples give the same bytes, and none is held back."""


class ChapterMark(NamedTuple):
    title: str
    start: int  # in samples
    end: int


def to_frame(samples: Samples, fs: int, start: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.array(samples[None], np.float32), "flt", "mono")
    frame.sample_rate, frame.pts, frame.time_base = fs, start, Fraction(1, fs)
    return frame


class Encoder:
    """Writes mono samples at `fs` to a path or a file, resampled to any `output_fs`."""

    def __init__(
        self,
        target: Path | io.IOBase,
        kind: Format,
        fs: int,
        tags: Mapping[str, str],
        output_fs: int | None = None,
        chapters: Sequence[ChapterMark] = (),
    ) -> None:
        options = OPTIONS | dict(kind.options)
        self.container = av.open(target, "w", kind.container, container_options=options)
        self.container.metadata.update(tags)
        rate = kind.fs or output_fs or fs
        self.stream: Any = self.container.add_stream(
            kind.codec, rate, layout="mono", bit_rate=kind.bit_rate
        )
        tick = Fraction(1, fs)
        self.container.set_chapters(
            [
                {"id": n, "start": a, "end": b, "time_base": tick, "metadata": {"title": title}}
                for n, (title, a, b) in enumerate(chapters)
            ]
        )
        self.fs, self.written = fs, 0

    def write(self, samples: Samples) -> None:
        for start in range(0, len(samples), BLOCK_SAMPLES):
            frame = to_frame(samples[start : start + BLOCK_SAMPLES], self.fs, self.written + start)
            self.container.mux(self.stream.encode(frame))
        self.written += len(samples)

    def close(self) -> None:
        with self.container:
            self.container.mux(self.stream.encode(None))


class Pipe(io.BytesIO):
    """Tells the encoder that what it wrote is gone, and cannot be given a length later."""

    def seekable(self) -> bool:
        return False


def waits_for_length(name: str, is_short: bool) -> bool:
    """libsndfile cannot read a flac with no length, so that of one sentence is not streamed."""
    return name == "flac" and is_short


class StreamEncoder:
    """Turns samples into bytes as they come. The header then has no length.

    If all the samples are `at_hand`, wav and flac wait for `finish`, and get one.
    """

    def __init__(
        self, name: str, fs: int, tags: Mapping[str, str], output_fs: int, at_hand: bool
    ) -> None:
        self.buffer = io.BytesIO() if at_hand and name in ("wav", "flac") else Pipe()
        self.encoder = Encoder(self.buffer, STREAM_FORMATS[name], fs, tags, output_fs)

    def encode(self, samples: Samples) -> bytes:
        self.encoder.write(samples)
        return b"" if self.buffer.seekable() else self.take()

    def finish(self) -> bytes:
        self.encoder.close()
        return self.take()

    def close(self) -> None:
        """Free the codec now, also of a stream that is given up."""
        self.encoder.container.close()

    def take(self) -> bytes:
        content = self.buffer.getvalue()
        self.buffer.seek(0)
        self.buffer.truncate()
        return content
