"""Opening media files by FFmpeg, and seeking to any sample of a long one."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr
from av.container import InputContainer
from numpy.typing import NDArray

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import file_state

CONTAINERS = "wav,w64,flac,mp3,ogg,mov,aac,matroska,aiff,caf,nistsphere,asf,amr"
"""What FFmpeg may take a file for. Playlists, which would make it open others, are not here."""

PREROLL = 1.0
"""Seconds decoded before a segment, as a lossy frame depends on those before it."""

JITTER = 0.05
"""A frame that starts within so many seconds of the last one's end follows it directly."""


@contextmanager
def decoding(name: object) -> Iterator[None]:
    """Report whatever goes wrong in the block as a fault of the file `name`."""
    try:
        yield
    except InputError:
        raise
    except (av.FFmpegError, ValueError) as error:
        raise InputError(f"{name} cannot be read as wav, flac, mp3, ogg or m4a audio.") from error
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}.") from error


def open_container(file: Any, name: object) -> InputContainer:
    container = av.open(file, "r", container_options={"format_whitelist": CONTAINERS})
    if not container.streams.audio:
        container.close()
        raise InputError(f"{name} has no sound track.")
    return container


def to_mono(frames: list[av.AudioFrame], fs: int) -> NDArray[np.float32]:
    to_float = av.AudioResampler("fltp", frame_size=2**16)
    blocks = [block.to_ndarray() for frame in (*frames, None) for block in to_float.resample(frame)]
    mono = np.concatenate(blocks, axis=1).astype(np.float32).mean(axis=0)
    return mono if frames[0].rate == fs else soxr.resample(mono, frames[0].rate, fs)


def start_of(frame: av.AudioFrame) -> float:
    return frame.time or 0.0


def continues(last: av.AudioFrame, frame: av.AudioFrame) -> bool:
    kinds = {(own.rate, own.format.name, own.layout.name) for own in (last, frame)}
    gap = start_of(frame) - start_of(last) - last.samples / last.rate
    return len(kinds) == 1 and abs(gap) < JITTER


class Track:
    """A file's first sound track, timed from its first sample. Damage reads as silence."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with decoding(path):
            self.file = path.open("rb")
            self.container = open_container(self.file, path)
            self.stream = self.container.streams.audio[0]
            self.tick = float(self.stream.time_base or 1)
            if (first := next(self.frames(), None)) is None:
                raise InputError(f"{path} is empty.")
        self.fs, self.origin = first.rate, start_of(first)

    def __del__(self) -> None:
        with suppress(AttributeError):  # it did not open
            self.file.close()

    @functools.cached_property
    def seconds(self) -> float:
        """The length by the header, or by the packets' times if the header does not give it."""
        with decoding(self.path):
            if self.container.duration and self.container.duration_estimation_method != "bitrate":
                return self.container.duration / av.time_base
            self.container.seek(0, stream=self.stream)
            return max(map(self.end_of, self.container.demux(self.stream))) - self.origin

    def end_of(self, packet: av.Packet) -> float:
        return ((packet.pts or 0) + (packet.duration or 0)) * self.tick

    def frames(self, since: float = -np.inf) -> Iterator[av.AudioFrame]:
        for packet in self.container.demux(self.stream):
            if packet.pts is None or self.end_of(packet) >= since:
                with suppress(av.InvalidDataError):  # such as the tag between two joined mp3s
                    yield from (frame for frame in packet.decode() if frame.pts is not None)

    def runs(self, start: float, end: float) -> list[list[av.AudioFrame]]:
        """Return the frames that cover a span of the file's own clock, in unbroken runs."""
        runs: list[list[av.AudioFrame]] = []
        place = round(max(0, start - PREROLL) / self.tick)
        try:
            self.container.seek(place, stream=self.stream)
        except av.FFmpegError:
            if start - self.origin < self.seconds:
                raise
            return runs
        for frame in self.frames(start - PREROLL):
            if start_of(frame) >= end:
                break
            if not runs or not continues(runs[-1][-1], frame):
                runs.append([])
            runs[-1].append(frame)
        return runs

    def read(self, start: float, end: float) -> NDArray[np.float32]:
        """Return mono samples at `fs`: fewer than asked for if the file ends first."""
        samples, reached = np.zeros(round((end - start) * self.fs), np.float32), 0
        with decoding(self.path):
            for run in self.runs(self.origin + start, self.origin + end):
                first = round((start_of(run[0]) - self.origin - start) * self.fs)
                mono, first = to_mono(run, self.fs)[max(0, -first) :], max(0, first)
                mono = mono[: len(samples) - first]
                samples[first : first + len(mono)], reached = mono, first + len(mono)
        return samples[:reached]


@functools.lru_cache(16)
def _kept_open(path: Path, *_owner_and_state: object) -> Track:
    return Track(path)


def open_track(path: Path) -> Track:
    """FFmpeg finds a place in an mp3 by reading up to it once, so recent files stay open."""
    return _kept_open(path.absolute(), os.getpid(), threading.get_ident(), file_state(path))
