import pytest
import soundfile
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.data.lists import Row
from espnet_pgpt.synthesis.decode import decode
from espnet_pgpt.synthesis.row_folder import RowFolder


@pytest.fixture
def speak(starter, reference, tmp_path):
    def run(**texts):
        rows = [Row(key, "", reference, text) for key, text in texts.items()]
        return list(decode(starter, rows, tmp_path, 0)[0])

    return run


def test_a_row_that_fails_loses_its_old_file(speak, tmp_path):
    assert speak(a="Hi", b="Yes") == []
    assert speak(a="...", b="Yes") == ["a"]
    assert [path.name for path in tmp_path.iterdir()] == ["b.wav"]


def test_a_stopped_run_leaves_the_old_files_and_goes_on(speak, tmp_path, monkeypatch):
    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.glob("*.wav")}

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    speak(a="Hi", b="Yes")
    old, save = contents(tmp_path), RowFolder.save
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RowFolder, "save", save_and_stop)
        speak(a="No", b="Maybe")
    assert contents(tmp_path) == old
    made = (tmp_path / ".pending/a.wav").stat().st_mtime_ns
    speak(a="No", b="Maybe")
    assert (tmp_path / "a.wav").stat().st_mtime_ns == made
    assert not set(contents(tmp_path).values()) & set(old.values())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.wav", "b.wav"]


def test_a_file_that_was_edited_stops_the_run(speak, tmp_path):
    speak(a="Hi")
    edited = (tmp_path / "a.wav").read_bytes()[:-2000] + bytes(2000)  # muted, with its tags kept
    (tmp_path / "a.wav").write_bytes(edited)
    for text in ("Hi", "Yes", "..."):
        with pytest.raises(InputError, match=r"Will not replace .*a\.wav"):
            speak(b="No", a=text)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [edited]


def test_the_files_of_release_0_2_0_are_set_aside(speak, tmp_path):
    earlier = {}
    for key, note in {"a": "", "b": " (cut off)"}.items():
        with soundfile.SoundFile(tmp_path / f"{key}.wav", "w", 16000, 1) as file:
            file.comment = f"pgpt {key * 32}{note}"
            file.write(tiny.sound(100))
        earlier[f"{key}.wav"] = (tmp_path / f"{key}.wav").read_bytes()
    assert speak(a="Hi", b="...") == ["b"]
    assert {path.name: path.read_bytes() for path in tmp_path.glob("from-0.2.0/*")} == earlier
    assert [soundfile.info(path).frames > 100 for path in tmp_path.glob("*.wav")] == [True]
