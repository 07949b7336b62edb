import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import stages
import tiny

from espnet_pgpt import InputError
from espnet_pgpt.data.tables import Utterance, read_table, write_data_dir
from espnet_pgpt.recipe import local
from espnet_pgpt.recipe.legacy import must_run


@pytest.fixture
def finished(tmp_path):
    """A stage that ran with one config, and a function that asks about it with another."""
    directory, config = tmp_path / "exp", tmp_path / "config.yaml"

    def ask(text, stale="set_aside", settings=""):
        config.write_text(text)
        return must_run(directory, [config], settings, stale)

    assert ask("lr: 1\nmax_epoch: 2")
    (directory / "weights").touch()
    assert ask("lr: 1\nmax_epoch: 2"), "it has not finished yet"
    (directory / ".started").rename(directory / ".done")
    return directory / "weights", ask


def test_a_finished_stage_is_not_redone_for_a_comment(finished):
    assert not finished[1]("# Why.\nmax_epoch: 2\nlr:   1")


@pytest.mark.parametrize(("epochs", "settings"), [(5, ""), (2, "--max_epoch 5")])
def test_more_epochs_go_on_in_place(finished, epochs, settings):
    weights, ask = finished
    assert ask(f"lr: 1\nmax_epoch: {epochs}", settings=settings)
    assert weights.exists()


def test_other_settings_set_training_aside(finished, tmp_path):
    weights, ask = finished
    assert ask("lr: 2\nmax_epoch: 2")
    assert not weights.exists()
    assert (tmp_path / "exp.old1/weights").exists()


def test_other_settings_clear_a_dump(finished):
    weights, ask = finished
    assert ask("lr: 2\nmax_epoch: 2", "delete")
    assert not weights.exists()


def test_a_replaced_recording_redoes_the_stage(tmp_path):
    (tmp_path / "wav.scp").write_text(f"a {tmp_path}/a.wav\n")
    for content in ("one", "another"):
        (tmp_path / "a.wav").write_text(content)
        assert must_run(tmp_path / "raw", [tmp_path / "wav.scp"], "", "delete")
        (tmp_path / "raw/.started").rename(tmp_path / "raw/.done")


def test_jobs_show_progress_and_a_failure_its_cause_and_log(tmp_path, capsys):
    code = "import sys; print('noise\\nProgress:', sys.argv[1]); 1 / (2 - int(sys.argv[2]))"
    log = f"{tmp_path}/a b/JOB.log"
    report = local.run(["--gpu", "0", "JOB=1:2", log, sys.executable, "-c", code, "$x;", "JOB"])
    assert "ZeroDivisionError" in report
    assert report.endswith(f"{tmp_path}/a b/2.log")
    assert sorted(capsys.readouterr().out.splitlines()) == ["  job 1: $x;", "  job 2: $x;"]
    assert "noise" in (tmp_path / "a b/1.log").read_text()


def check(tmp_path, good):
    audio = {f"good{n}": tiny.sound(16001) for n in range(good)}
    audio |= {"silent": np.zeros(16000), "long": tiny.sound(48000)}
    for key, samples in audio.items():
        soundfile.write(tmp_path / f"{key}.wav", samples, 16000)
    (tmp_path / "corrupt.wav").write_text("RIFF")
    keys = [*audio, "corrupt", "absent"]
    utterances = [Utterance(key, "s", "hi", Path(tmp_path, f"{key}.wav")) for key in keys]
    write_data_dir(tmp_path / "data/train", utterances)
    places = ["--data", tmp_path / "data", "--sets", "train", "--output", tmp_path / "raw"]
    stages.run("check_audio", *places, "--min_seconds", 0.5, "--max_seconds", 2)
    stages.run("select_utterances", *places)
    return tmp_path / "raw/train"


def test_unusable_audio_is_skipped_with_its_reason(tmp_path):
    raw = check(tmp_path, good=4)
    assert read_table(raw / "utt2num_frames") == {f"good{n}": "51" for n in range(4)}
    reasons = read_table(raw / "skipped")
    causes = {
        "absent": "No such",
        "corrupt": "cannot be read",
        "long": "2 seconds",
        "silent": "is silent",
    }
    assert all(cause in reasons[key] for key, cause in causes.items())


def test_a_set_that_is_mostly_unusable_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="4 of 5 utterances skipped"):
        check(tmp_path, good=1)
