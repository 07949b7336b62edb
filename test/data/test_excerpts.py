"""References as people have them."""

import tracemalloc

import av
import numpy as np
import pytest
import soundfile
import soxr
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.data.audio import read_audio, read_blocks
from espnet_pgpt.data.excerpts import EXCERPT_SECONDS, best_excerpts, pieces

FS = 16000
SOUND = tiny.sound(2 * FS)


def excerpt(path):
    return best_excerpts(read_blocks(path, FS), FS, str(path))[0]


def likeness(found, expected):
    """The correlation at the best lag: 1 for the same sound at any level."""
    size = len(found) + len(expected)
    lags = np.fft.irfft(np.fft.rfft(found, size) * np.fft.rfft(expected, size).conj())
    return lags.max() / np.linalg.norm(found) / np.linalg.norm(expected)


def write_m4a(path, samples, fs):
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", rate=fs, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", "stereo")
        frame.sample_rate = fs
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize(
    ("name", "fs", "gain"),
    [
        ("a.wav", 8000, 1),
        ("a.WAV", 96000, 0.01),
        ("a.flac", 22050, 5),
        ("a.mp3", 44100, 1),
        ("a.ogg", 48000, 1),
        ("a b.m4a", 44100, 1),
    ],
)
def test_any_format_rate_and_level_with_silence_at_both_ends(tmp_path, name, fs, gain):
    samples = np.pad(np.clip(gain * soxr.resample(SOUND, FS, fs), -1, 1), 3 * fs)
    write = write_m4a if name.endswith("m4a") else soundfile.write
    write(tmp_path / name, np.stack([samples, 0.5 * samples], axis=1), fs)
    found = excerpt(tmp_path / name)
    assert 2 <= len(found) / FS <= 2.5
    assert likeness(found, SOUND) > 0.93


def test_an_hour_gives_its_speech_and_not_its_louder_noise_in_little_memory(tmp_path):
    noise = np.random.default_rng(0).standard_normal(60 * 8000)
    syllables = SOUND * (np.arange(len(SOUND)) % 8000 < 6000)
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 8000, 1) as file:
        for minute in range(60):
            file.write(noise * (0.2 if minute == 3 else 1e-4))
            if minute == 40:
                file.write(soxr.resample(syllables, FS, 8000))
    tracemalloc.start()
    found = excerpt(tmp_path / "a.wav")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert likeness(found, syllables) > 0.9
    assert peak < 20e6  # the hour is 230 MB


def test_pieces_join_to_the_whole_and_are_cut_in_pauses():
    samples = np.tile(np.pad(SOUND, (0, FS // 2)), 20)
    found = list(pieces(np.array_split(samples, 7), FS, "x"))
    assert np.array_equal(np.concatenate(found), samples)
    assert all(len(piece) <= EXCERPT_SECONDS * FS and piece[-1] == 0 for piece in found)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros(0), "is empty"),
        (np.zeros(FS), "is silent"),
        (SOUND[:100], "quarter of a second"),
        (np.pad(SOUND[:1600], FS), "quarter of a second"),
    ],
)
def test_a_reference_with_no_speech_is_refused(tmp_path, samples, cause):
    soundfile.write(tmp_path / "a.wav", samples, FS)
    with pytest.raises(InputError, match=cause):
        excerpt(tmp_path / "a.wav")


def test_a_playlist_is_not_followed(tmp_path):
    soundfile.write(tmp_path / "other.wav", SOUND, FS)
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="cannot be read as"):
        read_audio(tmp_path / "a.wav", FS)
