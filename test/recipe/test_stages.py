import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import stages
import tiny
from hypothesis import example, given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.data.tables import Utterance, read_table, write_data_dir
from espnet_pgpt.recipe import jobs, local, selection


def test_jobs_show_progress_and_a_failure_its_cause_and_log(tmp_path, capsys):
    code = "import sys; print('noise\\nProgress:', sys.argv[1]); 1 / (2 - int(sys.argv[2]))"
    log = f"{tmp_path}/a b/JOB.log"
    report = local.run(["--gpu", "0", "JOB=1:2", log, sys.executable, "-c", code, "x; y", "JOB"])
    assert "ZeroDivisionError" in report
    assert report.endswith(f"{tmp_path}/a b/2.log")
    assert sorted(capsys.readouterr().out.splitlines()) == ["  job 1: x; y", "  job 2: x; y"]
    assert "noise" in (tmp_path / "a b/1.log").read_text()


def test_a_line_runs_in_a_shell_with_the_number_anywhere_in_a_word(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = ["echo", "partN.of", "|", "tr", "p", "c", ">outN"]
    assert local.run(["-q", "all.q", "--max-jobs-run", "1", "N=1:2", "log/N.log", *line]) is None
    assert [Path(f"out{n}").read_text() for n in (1, 2)] == ["cart1.of\n", "cart2.of\n"]
    with pytest.raises(InputError, match="in the log's name"):
        local.run(["JOB=1:2", "one.log", "true"])


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=6), min_size=1))
@example(["it's $HOME", 'a "b"', "", "`id`", "a\nb", "[[a],[b]]", "*", "~", "a\\ "])
def test_the_guards_words_reach_a_program_as_they_are(words):
    words = [word for word in words if not jobs.OPERATOR.fullmatch(word)]
    line = jobs.shell_line([*map(jobs.protected, ["printf", r"%s\0", *words, "end"])])
    said = subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout
    assert said.decode().split("\0")[:-2] == words


@pytest.mark.parametrize(("ngpu", "taken"), [(1, "555"), (2, "565")])
def test_jobs_take_turns_on_only_the_runs_gpus(tmp_path, monkeypatch, ngpu, taken):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,6,7")
    monkeypatch.setenv("PGPT_NGPU", str(ngpu))
    local.run(["--gpu", "1", "JOB=1:3", f"{tmp_path}/JOB.log", "echo", "$CUDA_VISIBLE_DEVICES"])
    assert "".join((tmp_path / f"{n}.log").read_text().split("\n")[1] for n in "123") == taken


def test_the_users_runner_comes_first_and_ngpu_0_hides_the_gpus_from_it(tmp_path):
    (tmp_path / "run.pl").write_text('#!/bin/sh\necho "$2 sees [${CUDA_VISIBLE_DEVICES-all}]"')
    (tmp_path / "run.pl").chmod(0o755)
    for name in ("path.sh", "cmd.sh"):
        (tmp_path / name).symlink_to(tiny.TEMPLATE / name)
    command = [tiny.TEMPLATE / "pgpt.sh", "--stop_stage", "1", "--vocoder_config", ""]
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "0"}
    said = subprocess.check_output(command, cwd=tmp_path, env=os.environ | path, text=True)
    assert "local/data.sh sees []" in said


def test_a_job_is_not_started_twice_at_once(tmp_path):
    second = [sys.executable, "-m", "espnet_pgpt.bin.run_local", f"{tmp_path}/train.log", "true"]
    assert "Another run is at this job" in local.run([f"{tmp_path}/train.log", *second])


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


@pytest.mark.parametrize(("speakers", "listed"), [("aab", "01"), ("abc", "012")])
def test_no_sentence_of_a_list_is_its_own_prompt(tmp_path, speakers, listed):
    utterances = [Utterance(str(n), s, "hi", Path(f"{n}.wav")) for n, s in enumerate(speakers)]
    write_data_dir(tmp_path, utterances)
    rows = list(selection.list_rows(tmp_path))
    assert "".join(row.id for row in rows) == listed
    assert all(row.prompt != row.recording for row in rows)


def test_the_aligner_says_when_it_cannot_filter_wrong_transcripts(corpus, pack, tmp_path, capsys):
    sources = ["--tokens", pack.parent / "tokens", "--text", corpus / "phn/text.yaml"]
    places = ["--data", corpus / "raw", "--sets", "train", "--output", tmp_path]
    stages.run("train_aligner", *places, *sources)
    assert "Progress: Wrong transcripts will not be filtered out" in capsys.readouterr().err
