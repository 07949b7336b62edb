import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from espnet_pgpt import ParallelGPT
from espnet_pgpt.cli.main import main
from espnet_pgpt.constants import FRONTEND_HOP


def pgpt(*arguments):
    main([str(argument) for argument in arguments])


def test_say_writes_what_the_api_gives(model, pack, reference, tmp_path):
    output = tmp_path / "new/a.wav"
    pgpt(
        "say",
        "Hi",
        "--ref",
        reference,
        "--model",
        pack,
        "--device",
        "cpu",
        "--seed",
        4,
        "-o",
        output,
    )
    samples, fs = soundfile.read(output)
    assert fs == model.fs
    np.testing.assert_allclose(samples, model.say("Hi", reference, seed=4).samples, atol=1e-4)


def test_decode_goes_on_past_bad_rows_and_lists_them(pack, reference, tmp_path):
    rows = f"a||absent.wav|Hi\nb||{reference}|...\nc||{reference}|Hi\n"
    (tmp_path / "list").write_text(rows)
    with pytest.raises(SystemExit, match=r"(?s)2 of 3 rows.*a: .*absent\.wav.*b: .*no words"):
        pgpt("decode", tmp_path / "list", "--model", pack, "-o", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["c.wav"]


def test_no_command_overwrites_its_recordings(pack, reference, tmp_path):
    voice = shutil.copy(reference, tmp_path / "a.wav")
    (tmp_path / "list").write_text("a||a.wav|Hi\n")
    with pytest.raises(SystemExit, match="own recordings"):
        pgpt("decode", tmp_path / "list", "--model", pack, "-o", tmp_path)
    with pytest.raises(SystemExit, match="is the reference"):
        pgpt("say", "Hi", "--ref", voice, "--model", pack, "-o", voice)
    assert voice.read_bytes() == reference.read_bytes()


@pytest.mark.parametrize(
    ("command", "theirs"),
    [
        ("decode list -o wavs", "wavs/a.wav"),
        ("baseline list --model absent.zip -o wavs", "wavs/a.wav"),
        ("ladder list -o out", "out/5_text/a.wav"),
        ("say Hi -o a.wav", "a.wav"),
        ("say Hi -o a.wav --subtitles a.srt", "a.srt"),
        ("convert prompt.wav -o a.wav", "a.wav"),
        ("voice prompt.wav -o a.voice", "a.voice"),
    ],
)
def test_no_command_replaces_a_file_that_it_did_not_write(
    command, theirs, starter, reference, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ParallelGPT, "from_pretrained", lambda *_: starter)
    Path("list").write_text("b||prompt.wav|Hi|prompt.wav\na||prompt.wav|Hi|prompt.wav\n")
    Path(theirs).parent.mkdir(parents=True, exist_ok=True)
    for name in ("prompt.wav", theirs):
        shutil.copy(reference, name)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(SystemExit, match=f"Will not replace {theirs}"):
        pgpt(*command.split())
    assert Path(theirs).read_bytes() == reference.read_bytes()
    assert sorted(tmp_path.rglob("*")) == before


def test_a_command_replaces_its_own_output(starter, reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ParallelGPT, "from_pretrained", lambda *_: starter)
    for text in ("Hi.", "Yes."):
        pgpt("say", text, "-o", "a.wav", "--subtitles", "a.srt")
        pgpt("voice", reference, "-o", "a.voice")
    assert "Yes." in Path("a.srt").read_text()


def test_ladder_writes_five_conditions(pack, reference, tmp_path):
    (tmp_path / "list").write_text(f"a||{reference}|Hi|{reference}\n")
    pgpt("ladder", tmp_path / "list", "--model", pack, "-o", tmp_path / "out")
    lengths = [soundfile.info(path).frames for path in sorted(tmp_path.glob("out/*/a.wav"))]
    assert len(lengths) == 5
    assert lengths[:4] == pytest.approx([soundfile.info(reference).frames] * 4, abs=FRONTEND_HOP)


def test_a_device_that_is_not_there_is_named(pack, reference, tmp_path):
    with pytest.raises(SystemExit, match="Cannot use the device 'cuda:99'"):
        pgpt("say", "Hi", "--ref", reference, "--model", pack, "--device", "cuda:99", "-o", "a.wav")


def test_text_from_a_file_or_a_pipe_as_windows_saves_it(pack, reference, tmp_path, monkeypatch):
    saved = "\ufeffOne two.\r\nThree\r\nfour.\r\n".encode()
    (tmp_path / "text").write_bytes(saved)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved)))
    sources = {"a": ["One two. Three four."], "b": ["--file", tmp_path / "text"], "c": []}
    for name, source in sources.items():
        outputs = ["-o", tmp_path / f"{name}.wav", "--subtitles", tmp_path / f"{name}.srt"]
        pgpt("say", *source, "--ref", reference, "--model", pack, *outputs)
    assert len({path.read_bytes() for path in tmp_path.glob("*.wav")}) == 1
    cues = [cue.split("\n") for cue in (tmp_path / "b.srt").read_text().strip().split("\n\n")]
    assert [(cue[0], cue[2]) for cue in cues] == [("1", "One two."), ("2", "Three four.")]
    assert cues[0][1].split()[-1] < cues[1][1].split()[0]


def test_text_with_nothing_to_say_leaves_no_file(pack, reference, tmp_path):
    with pytest.raises(SystemExit, match="no words"):
        pgpt("say", " ... ", "--ref", reference, "--model", pack, "-o", tmp_path / "a.wav")
    assert not list(tmp_path.iterdir())


def test_decode_again_redoes_only_what_changed(pack, reference, tmp_path):
    def decode(texts, *options):
        rows = (f"{n}||{reference}|{text}\n" for n, text in enumerate(texts))
        (tmp_path / "list").write_text("".join(rows))
        pgpt("decode", tmp_path / "list", "--model", pack, "-o", tmp_path / "out", *options)
        return np.array([path.stat().st_mtime_ns for path in sorted(tmp_path.glob("out/*"))])

    first, second = decode(["Hi", "Yes. No."]), decode(["Hi", "Maybe"])
    assert (first == second).tolist() == [True, False]
    assert (decode(["Hi", "Maybe"], "--seed", 1) != second).all()


def test_a_saved_voice_converts(pack, reference, tmp_path):
    pgpt("voice", reference, "--model", pack, "-o", tmp_path / "me.voice")
    pgpt(
        "convert",
        reference,
        "--ref",
        tmp_path / "me.voice",
        "--model",
        pack,
        "-o",
        tmp_path / "a.flac",
    )
    assert soundfile.info(tmp_path / "a.flac").frames == soundfile.info(reference).frames
