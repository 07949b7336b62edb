"""docs/tutorial.md's commands, as they stand. One process runs all the recipe's Python."""

import os
import re
import subprocess
import sys

import pytest
import soundfile
import tiny

from espnet_pgpt import InputError, ParallelGPT

pytestmark = pytest.mark.slow

PIP = """pip() (cd "$3" && python -c 'import setuptools; setuptools.setup()' egg_info)"""
"""Leaves the environment as it is: the package's folder, with its metadata, is on PYTHONPATH."""

FOLLOW = """
import pathlib, espnet_pgpt, soundfile, stubs, torch
from espnet2.bin.tts_inference import Text2Speech

assert stubs.InProcess(pathlib.Path.cwd()).bash("./tutorial.sh") == ["tokenizer", "ar", "nar", "ar"]
espnet_pgpt.register()
tts = Text2Speech.from_pretrained("lab/exp/pack_window/model.zip")
voice, _ = soundfile.read(min(pathlib.Path("lab/downloads").rglob("*.flac")))
say = lambda: tts("Good morning.", speech=voice, decode_conf={"seed": 0})["wav"]
first, layers = say(), [m for m in tts.model.modules() if type(m).__name__ == "WindowLayer"]
assert torch.equal(say(), first) and {layer.window for layer in layers} == {25}
for layer in layers:
    layer.window = 1
assert not torch.equal(say(), first), "the changed attention is what runs"
"""


def test_another_package_adds_an_ar_and_a_frontend_to_a_recipe_with_its_own_stage(tmp_path):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (tiny.ROOT / "docs/tutorial.md").read_text())
    (tmp_path / "tutorial.sh").write_text("\n".join(["set -e", PIP, *blocks]))
    (tmp_path / "mylab").mkdir()
    paths = [tmp_path / "mylab", tiny.ROOT, tiny.ROOT / "test"]
    environment = os.environ | {"PYTHONPATH": ":".join(map(str, paths)), "OMP_NUM_THREADS": "1"}
    environment["PATH"] = f"{sys.prefix}/bin:{os.environ['PATH']}"
    subprocess.run([sys.executable, "-c", FOLLOW], cwd=tmp_path, env=environment, check=True)

    exp = tmp_path / "lab/exp"
    assert "| parallel_gpt | parallel_gpt_window |" in (exp / "score/test/RESULTS.md").read_text()
    assert int((exp / "usage_window/entries").read_text()) > 0
    assert soundfile.info(tmp_path / "lab/hello.wav").duration > 0
    with pytest.raises(InputError, match="mylab"):
        ParallelGPT.from_pretrained(exp / "pack_window/model.zip", "cpu")
