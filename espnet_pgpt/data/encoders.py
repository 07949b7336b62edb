"""Encoding files and streams: by FFmpeg, and by libsndfile where it does better."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import av
import numpy as np
import soundfile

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
MP4 = Format("mp4", "aac", "audio/mp4", 48000, options={"brand": "M4A "})
WAV = STREAM_FORMATS["wav"]._replace(options={"rf64": "auto"})  # which it needs past 4 GiB
FILE_FORMATS = {"wav": WAV, "opus": STREAM_FORMATS["opus"], "m4a": MP4, "m4b": MP4}
TITLED_FORMATS = FILE_FORMATS | {"mp3": STREAM_FORMATS["mp3"]}
"""libsndfile keeps an mp3's exact length, but garbles any tag that is not ASCII."""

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
    """Writes mono samples at `fs` to an open file, resampled to any `output_fs`."""

    def __init__(
        self,
        file: io.IOBase,
        kind: Format,
        fs: int,
        tags: Mapping[str, str],
        output_fs: int | None = None,
        chapters: Sequence[ChapterMark] = (),
        cover: bytes = b"",
    ) -> None:
        options = OPTIONS | dict(kind.options)
        self.container = av.open(file, "w", kind.container, container_options=options)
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
        if cover:
            self.attach(cover)

    def attach(self, cover: bytes) -> None:
        """Add a JPEG or PNG as it is. A book with a damaged one is still worth hearing."""
        only_pictures = {"format_whitelist": "jpeg_pipe,png_pipe"}
        with (
            suppress(av.InvalidDataError, av.ArgumentError),
            av.open(io.BytesIO(cover), container_options=only_pictures) as image,
        ):
            if (picture := image.streams.video[0]).width:
                stream = self.container.add_stream_from_template(picture)
                stream.disposition = av.stream.Disposition.attached_pic
                packet = av.Packet(cover)
                packet.stream = stream
                self.container.mux(packet)

    def write(self, samples: Samples) -> None:
        for start in range(0, len(samples), BLOCK_SAMPLES):
            frame = to_frame(samples[start : start + BLOCK_SAMPLES], self.fs, self.written + start)
            self.container.mux(self.stream.encode(frame))
        self.written += len(samples)

    def close(self) -> None:
        with self.container:
            self.container.mux(self.stream.encode(None))


class SoundFileEncoder:
    """Writes flac, ogg or mp3, as `Encoder` writes the other formats."""

    def __init__(self, file: io.IOBase, kind: str, fs: int, tags: Mapping[str, str]) -> None:
        self.sound = soundfile.SoundFile(file, "w", fs, 1, format=kind)
        for tag, text in tags.items():
            setattr(self.sound, tag, text)

    def write(self, samples: Samples) -> None:
        for start in range(0, len(samples), BLOCK_SAMPLES):  # Vorbis crashes on a long write
            self.sound.write(samples[start : start + BLOCK_SAMPLES])

    def close(self) -> None:
        self.sound.close()


class CheckedFile(io.FileIO):
    """Keeps a failed write's error for `check`, and from the encoders.

    libsndfile would drop that of its last write, and FFmpeg may crash after one.
    """

    error: OSError | None = None

    def write(self, content: Any) -> int:
        rest = memoryview(content)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(content)

    def check(self) -> None:
        if self.error:
            raise self.error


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
