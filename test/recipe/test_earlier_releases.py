"""Recipes that earlier releases left behind.

Each `half_trained_*.tar.gz` is from that release's `pgpt new-recipe --anew small`, with tiny
configs and eight eSpeak NG clips. It ran with `--ar_args '--seed 3'`, and was stopped in the AR's
second epoch.
"""

import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
import stubs
import torch

from espnet_pgpt import InputError, ParallelGPT
from espnet_pgpt.cli.main import main

pytestmark = pytest.mark.slow


def unpack(release, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"half_trained_{release}.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "voice"
    main(["new-recipe", str(tmp_path / "new")])
    shutil.copy(tmp_path / "new/path.sh", folder)  # which names this environment
    if release == "0.2.0":
        shutil.copy(tmp_path / "new/pgpt.sh", folder)  # the changelog's upgrade step
        shutil.copytree(tmp_path / "new/utils", folder / "utils", dirs_exist_ok=True)
        for table in (*folder.rglob("wav.scp"), *folder.rglob("meta.lst")):  # it could not move
            table.write_text(table.read_text().replace("/tmp/pgpt", str(tmp_path)))
    recipe = stubs.InProcess(folder, builtin_voice="auto", ar_args="--seed 3", whisper="")
    recipe.script = folder / "pgpt.sh"
    return recipe


@pytest.fixture(params=["0.2.0", "0.5.0"])
def old(request, tmp_path):
    return unpack(request.param, tmp_path)


def history(folder):
    """Return each epoch's training figures, whose times no second run would repeat."""
    stats = torch.load(folder / "checkpoint.pth", weights_only=True)["reporter"]["stats"]
    return {epoch: figures["train"] for epoch, figures in stats.items()}


def test_it_goes_on_without_training_anything_again(old):
    tokenizer, first = (old / "exp/tokenizer/latest.pth").read_bytes(), history(old / "exp/ar")
    with pytest.raises(InputError, match="seed: was 3, is now 4"):
        old.run(ar_args="--seed 4")
    assert old.run(ar_args="--seed 3 --log_interval 5") == ["ar", "nar"]
    assert not {"dump_features", "build_token_list", "dump_tokens", "align"} & set(old.jobs)
    assert (old / "exp/tokenizer/latest.pth").read_bytes() == tokenizer
    assert (list(first), list(history(old / "exp/ar"))) == ([1], [1, 2])
    assert history(old / "exp/ar")[1] == first[1]
    assert ParallelGPT.from_pretrained(old / "exp/pack/model.zip", "cpu").say("Hi").seconds > 0
    old.run()
    assert old.jobs == []


def test_it_takes_more_experiments_and_each_card_has_its_own_scores(tmp_path):
    old = unpack("0.5.0", tmp_path)
    scored = {"whisper": "openai/whisper-tiny", "score_args": "--no-dnsmos"}
    assert old.run() == ["ar", "nar"]
    assert old.run(tag="deeper", ar_args="--model_conf layers=2 --max_epoch 1", **scored) == ["ar"]
    table, names = (old / "exp/score/test/RESULTS.md").read_text(), r"(?m)^\| (\w+) \| 2 \|"
    assert re.findall(names, table) == ["parallel_gpt", "parallel_gpt_deeper", "recordings"]
    assert "| parallel_gpt | parallel_gpt_deeper | " in table, "a paired difference"
    card = zipfile.ZipFile(old / "exp/pack_deeper/model.zip").read("README.md").decode()
    assert re.findall(names, card) == ["parallel_gpt_deeper", "recordings"]


def test_a_changed_config_is_named_and_a_copy_of_the_old_one_goes_on(tmp_path):
    old = unpack("0.5.0", tmp_path)
    config = old / "conf/features.yaml"
    shutil.copy(config, old / "conf/as_it_was.yaml")
    config.write_text(config.read_text().replace("bins: 12", "bins: 10"))
    with pytest.raises(InputError, match=r"features\.semantic\.bins: was 12, is now 10"):
        old.run()
    assert old.run(features_config="conf/as_it_was.yaml", stop_stage=8) == []
    assert not {"dump_features", "dump_tokens"} & set(old.jobs)
