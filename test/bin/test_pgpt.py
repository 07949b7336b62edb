import shutil

import numpy as np
import pytest
import soundfile

from espnet_pgpt.bin.pgpt import main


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


def test_ladder_writes_five_rungs(pack, reference, tmp_path):
    (tmp_path / "list").write_text(f"a||{reference}|Hi|{reference}\n")
    pgpt("ladder", tmp_path / "list", "--model", pack, "-o", tmp_path / "out")
    rungs = [soundfile.info(path).frames for path in sorted(tmp_path.glob("out/*/a.wav"))]
    assert len(rungs) == 5
    assert rungs[:4] == [16000] * 4


def test_a_device_that_is_not_there_is_named(pack, reference, tmp_path):
    with pytest.raises(SystemExit, match="Cannot use the device 'cuda:99'"):
        pgpt("say", "Hi", "--ref", reference, "--model", pack, "--device", "cuda:99", "-o", "a.wav")
