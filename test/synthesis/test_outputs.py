import io
import resource
from contextlib import contextmanager

import av
import numpy as np
import pytest
import soundfile
import tiny
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from espnet_pgpt import InputError
from espnet_pgpt.constants import FORMATS
from espnet_pgpt.data.audio import read_audio, write_audio
from espnet_pgpt.data.encoders import WAV
from espnet_pgpt.synthesis.outputs import writing_speech
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.utils.ownership import is_replaceable
from espnet_pgpt.utils.seal import TAG_BYTES

ENDINGS = ("wav", "flac", "ogg", "mp3")
SPEECH = Speech(tiny.sound(16000), 16000)


@pytest.mark.parametrize("ending", ENDINGS)
def test_saved_speech_is_the_same_audio_and_is_ours_wherever_it_is_moved(tmp_path, ending):
    plain, saved, moved = (tmp_path / f"{name}.{ending}" for name in ("plain", "saved", "moved"))
    write_audio(plain, SPEECH.samples, SPEECH.fs)
    SPEECH.save(saved)
    np.testing.assert_allclose(soundfile.read(saved)[0], soundfile.read(plain)[0], atol=2**-15)
    np.testing.assert_allclose(read_audio(saved, 16000), read_audio(plain, 16000), atol=2**-15)
    Speech(SPEECH.samples[:8000], 16000).save(saved.rename(moved))
    assert soundfile.info(moved).frames == 8000
    with pytest.raises(InputError, match=f"Will not replace .*plain.{ending}"):
        SPEECH.save(plain)
    assert set(tmp_path.iterdir()) == {plain, moved}


@pytest.mark.parametrize("ending", FORMATS)
def test_every_format_says_that_it_is_synthetic(tmp_path, ending):
    Speech(SPEECH.samples, 22050).save(path := tmp_path / f"a.{ending.upper()}")
    with av.open(path) as container:
        tags = container.metadata | container.streams.audio[0].metadata
    (comment,) = (text for tag, text in tags.items() if tag.lower().startswith("comment"))
    assert comment.startswith("Synthetic speech")
    assert len(read_audio(path, 22050)) == pytest.approx(len(SPEECH.samples), abs=1024)
    assert is_replaceable(path)


def test_a_long_m4a_is_ours_until_its_start_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("espnet_pgpt.utils.seal.TAG_BYTES", 1000)
    SPEECH.save(path := tmp_path / "a.m4a")
    assert is_replaceable(path)
    content = bytearray(path.read_bytes())
    content[100] ^= 1
    path.write_bytes(content)
    assert not is_replaceable(path)


@given(st.sampled_from(FORMATS), st.floats(0, 1), st.booleans())
def test_any_change_makes_a_file_the_users(tmp_path_factory, ending, share, cut):
    SPEECH.save(path := tmp_path_factory.mktemp("changed") / f"a.{ending}")
    content = path.read_bytes()
    place = int(share * (len(content) - 1))
    rest = b"" if cut else content[place + 1 :]
    path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + rest)
    assert not is_replaceable(path)


def test_an_empty_file_may_be_replaced_and_a_link_or_a_folder_may_not(tmp_path):
    (tmp_path / "empty.wav").touch()
    SPEECH.save(tmp_path / "empty.wav")
    (tmp_path / "link.wav").symlink_to("empty.wav")
    (tmp_path / "dangling.wav").symlink_to("on another disk.wav")
    (tmp_path / "folder.wav").mkdir()
    assert [path.name for path in tmp_path.iterdir() if is_replaceable(path)] == ["empty.wav"]


def test_a_file_that_appears_during_synthesis_stays(tmp_path):
    path = tmp_path / "a.wav"
    with pytest.raises(InputError, match="Will not replace"), writing_speech(path, 16000):
        path.write_text("Mine")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine"]


@contextmanager
def room_for(size):
    """Make writes past `size` fail, as they do on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("ending", FORMATS)
def test_a_disk_that_fills_at_any_byte_is_an_error_and_the_old_file_stays(tmp_path, ending):
    SPEECH.save(path := tmp_path / f"a.{ending}")
    whole = path.read_bytes()
    for size in (0, 100, len(whole) // 2, len(whole) - 100, len(whole) - 1):
        with pytest.raises(InputError, match=f"Cannot write .*a.{ending}"), room_for(size):
            SPEECH.save(path)
        assert [path.read_bytes() for path in tmp_path.iterdir()] == [whole]


def test_a_wav_can_become_rf64_as_it_must_past_4_gib(tmp_path, monkeypatch):
    SPEECH.save(path := tmp_path / "a.wav")
    plain = path.read_bytes()
    assert plain[:4] == b"RIFF" and b"JUNK" in plain[:50]  # the room for 64-bit sizes
    monkeypatch.setitem(WAV.options, "rf64", "always")
    SPEECH.save(path)
    assert (soundfile.info(path).format, path.stat().st_size) == ("RF64", len(plain))
    assert is_replaceable(path)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_an_m4b_with_a_large_cover_is_ours_and_a_damaged_cover_is_left_out(tmp_path, kind):
    def covers(cover):
        with writing_speech(path, 16000, cover=cover) as write:
            write(SPEECH.samples)
        assert is_replaceable(path)
        with av.open(path) as book:
            return [bytes(next(book.demux(picture))) for picture in book.streams.video]

    path, pixels = tmp_path / "a.m4b", np.random.default_rng(0).integers(0, 256, (600, 600, 3))
    Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), kind)
    assert len(cover := file.getvalue()) > TAG_BYTES
    assert covers(cover) == [cover]
    assert covers(cover[:10]) == covers(b"<svg/>") == []


def test_conversion_makes_no_words_of_hiss_or_a_tone(starter, reference):
    fs = starter.fs
    hiss = 0.1 * np.random.default_rng(0).standard_normal(30 * fs)
    for sound in (hiss, 0.3 * np.sin(2 * np.pi * 440 * np.arange(fs) / fs)):
        with pytest.raises(InputError, match="The source holds no speech"):
            starter.convert((sound, fs))
    speech = read_audio(reference, fs)
    converted = starter.convert((np.concatenate([hiss / 10, speech]), fs)).samples
    assert not converted[: 15 * fs].any() and converted[-len(speech) :].std() > 0.01


@pytest.mark.parametrize("ending", FORMATS)
def test_a_title_in_any_script_is_read_back(tmp_path, ending):
    path = tmp_path / f"a.{ending}"
    with writing_speech(path, 16000, tags={"title": "红楼梦 é"}) as write:
        write(SPEECH.samples)
    with av.open(path) as container:
        tags = container.metadata | container.streams.audio[0].metadata
    assert [text for tag, text in tags.items() if tag.lower() == "title"] == ["红楼梦 é"]
