import av
import numpy as np
import pytest
import soundfile
import tiny
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.constants import FORMATS
from espnet_pgpt.data.audio import read_audio, write_audio
from espnet_pgpt.synthesis.outputs import is_replaceable, save_text, writing_speech
from espnet_pgpt.synthesis.speech import Speech

ENDINGS = ("wav", "flac", "ogg", "mp3")
SPEECH = Speech(tiny.sound(16000), 16000)


@pytest.mark.parametrize("ending", ENDINGS)
def test_saved_speech_is_the_same_audio_and_is_ours_wherever_it_is_moved(tmp_path, ending):
    plain, saved, moved = (tmp_path / f"{name}.{ending}" for name in ("plain", "saved", "moved"))
    write_audio(plain, SPEECH.samples, SPEECH.fs)
    SPEECH.save(saved)
    np.testing.assert_array_equal(soundfile.read(saved)[0], soundfile.read(plain)[0])
    np.testing.assert_array_equal(read_audio(saved, 16000), read_audio(plain, 16000))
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


def test_text_is_replaced_until_it_is_edited(tmp_path):
    path = tmp_path / "a.srt"
    for text in ("One", "Two", "Three"):
        save_text(path, text)
    path.write_text(f"{path.read_text()}!")
    with pytest.raises(InputError, match="Will not replace"):
        save_text(path, "Four")
    assert path.read_text() == "Three!"
