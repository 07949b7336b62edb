import os
import shutil
import subprocess
import sys
import zipfile

import hub
import numpy as np
import pytest
import stages
import yaml
from huggingface_hub import HfApi

from espnet_pgpt import InputError, ParallelGPT
from espnet_pgpt.cli.main import main
from espnet_pgpt.pack import card
from espnet_pgpt.pack.upload import COMMIT_TITLE, IN_HISTORY, RECORD, VOICE, commit

TOKEN = "hf_secret"

PUBLISH_AND_LOAD = """
import os, sys, numpy, pytest, soundfile, espnet_pgpt
from espnet2.bin.tts_inference import Text2Speech
from espnet_pgpt.cli.main import main

with pytest.raises(SystemExit, match="hf auth login"):
    main(["upload", sys.argv[1], "lab/voice"])
os.environ["HF_TOKEN"] = sys.argv[3]
main(["upload", sys.argv[1], "lab/voice"])
os.remove(sys.argv[1])

model = espnet_pgpt.ParallelGPT.from_pretrained("lab/voice", "cpu")
espnet_pgpt.register()
speech = soundfile.read(sys.argv[2])[0]
stock = Text2Speech.from_pretrained("lab/voice")("Hi", speech=speech, decode_conf={"seed": 0})
numpy.savez("said", ours=model.say("Hi", sys.argv[2]).samples, stock=stock["wav"])
"""


def test_a_pack_goes_to_the_hub_and_loads_by_name(model, pack, corpus, reference, tmp_path):
    folder = shutil.copytree(pack, tmp_path / "model")
    for place in ("", "pgpt_files", "pgpt_files/semantic"):
        (folder / place / "notes.txt").write_text("Not for publication.")
    config = folder / "config.yaml"  # as packs were first written
    config.write_text(config.read_text().replace("./carrier", "carrier"))
    (tmp_path / "test").mkdir()
    (tmp_path / "test/RESULTS.md").write_text(
        "# RESULTS\n\n| | wer |\n|-|-|\n| parallel_gpt | 12.5 |\n"
    )
    card = ["--train", corpus / "raw/train", "--credit", "By <b>", "--license", "cc-by-4.0"]
    card += ["--pretrained", pack, "--results", tmp_path / "test/RESULTS.md"]
    stages.run("pack", folder, tmp_path / "model.zip", *card)
    zipped = {
        name for name in zipfile.ZipFile(tmp_path / "model.zip").namelist() if name[-1] != "/"
    }

    (elsewhere := tmp_path / "elsewhere").mkdir()
    outside = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    with hub.serve(TOKEN) as server:
        variables = {"HF_ENDPOINT": server.url, "HOME": str(tmp_path), "NO_PROXY": "127.0.0.1"}
        variables["OMP_NUM_THREADS"] = "1"  # as here: a voice's adaptation rounds by their number
        command = [sys.executable, "-c", PUBLISH_AND_LOAD, tmp_path / "model.zip", reference, TOKEN]
        done = subprocess.run(command, cwd=elsewhere, env=outside | variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert [path.name for path in elsewhere.iterdir()] == ["said.npz"]
    for samples in np.load(elsewhere / "said.npz").values():
        np.testing.assert_allclose(samples, model.say("Hi", reference).samples, atol=1e-5)

    assert server.created["visibility"] == "private"
    assert server.files.keys() == zipped - {VOICE} | {RECORD}
    assert not any("notes" in name for name in zipped)
    for secret in (TOKEN, str(tmp_path.parent), str(pack.parent)):
        assert not any(secret.encode() in content for content in server.files.values())
    text = server.files["README.md"].decode()
    assert yaml.safe_load(text.split("---")[1])["license"] == "cc-by-4.0"
    for part in ('from_pretrained("lab/voice")', "### test", "| 12.5 |", r"By \<b>", "8 speakers"):
        assert part in text


FIRST = {"config.yaml": b"a: 1", "model.pth": b"1", "README.md": b"# One", VOICE: b"voice"}
SECOND = {"config.yaml": b"a: 2", "model.pth": b"2", "README.md": b"# Two"}


@pytest.fixture(params=["this release", "0.2.0"])
def uploaded(request, monkeypatch):
    """A Hub that holds `FIRST`. Its `push` uploads `SECOND`, and its `edit` is a user's commit."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with hub.serve(TOKEN) as server:
        api = HfApi(server.url, TOKEN)
        if request.param == "0.2.0":
            server.files, server.titles = dict(FIRST), dict.fromkeys(FIRST, COMMIT_TITLE)
        else:
            commit(api, "a/b", FIRST)

        def edit(files):
            server.files |= files
            server.titles |= dict.fromkeys(files, "Update")

        server.edit, server.push = edit, lambda: commit(api, "a/b", SECOND)
        yield server


def test_a_removed_file_leaves_the_hub_and_the_users_own_stay(uploaded):
    uploaded.edit(own := {"demo.wav": b"mine", "pgpt_files/notes.txt": b"mine too"})
    assert IN_HISTORY in uploaded.push()
    del uploaded.files[RECORD]
    assert uploaded.files == SECOND | own


def test_edits_on_the_hub_outlive_every_upload(uploaded):
    uploaded.edit(edits := {"README.md": b"# My card", VOICE: b"my voice"})
    for _ in range(2):
        assert [note.split()[0] for note in uploaded.push()] == list(edits)
    del uploaded.files[RECORD]
    assert uploaded.files == SECOND | edits


@pytest.mark.parametrize("name", ["config.yaml", "model.pth"])
def test_an_edited_model_stops_the_upload(uploaded, name):
    uploaded.edit({name: b"mine"})
    before = dict(uploaded.files)
    with pytest.raises(InputError, match=f"Will not replace {name} in a/b"):
        uploaded.push()
    assert uploaded.files == before


@pytest.mark.slow
@pytest.mark.parametrize("uploaded", ["this release"], indirect=True)
def test_a_voice_goes_up_only_when_asked_for_and_the_card_says_so(uploaded, monkeypatch, tmp_path):
    def upload(*options):
        main(["upload", "starter", "a/b", *options])
        return VOICE in uploaded.files, card.VOICE in uploaded.files["README.md"].decode()

    monkeypatch.setattr("espnet_pgpt.pack.upload.HfApi", lambda: HfApi(uploaded.url, TOKEN))
    assert upload("--with-voice") == (True, True)
    assert upload() == (False, False)
    for name, content in uploaded.files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert ParallelGPT.from_pretrained(tmp_path, "cpu").synthesizer.builtin_voice is None
    uploaded.edit({"README.md": b"# Mine"})
    with pytest.raises(SystemExit, match="does not tell of the voice"):
        upload("--with-voice")
    assert upload() == (False, False)
    uploaded.edit({"README.md": b"# Mine\n" + card.VOICE.encode()})
    assert upload("--with-voice") == (True, True)
