import pytest

from espnet_pgpt import InputError
from espnet_pgpt.data.lists import Row
from espnet_pgpt.synthesis.decode import decode
from espnet_pgpt.synthesis.outputs import save_speech
from espnet_pgpt.synthesis.row_folder import row_folder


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
        save_speech(*arguments)
        raise KeyboardInterrupt

    speak(a="Hi", b="Yes")
    old = contents(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("espnet_pgpt.synthesis.decode.save_speech", save_and_stop)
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


def test_a_list_is_spoken_by_one_run_at_a_time_and_beside_other_lists(speak, reference, tmp_path):
    with row_folder([Row("a", "", reference, "Hi")], tmp_path):
        with pytest.raises(InputError, match="Another run is writing"):
            speak(a="Yes")
        speak(b="No")
    assert [path.name for path in tmp_path.iterdir()] == ["b.wav"]
