"""Recipes that release 0.2.0 left behind.

`half_trained.tar.gz` is from that release's `pgpt new-recipe --anew small`, with tiny configs and
eight eSpeak NG clips. It ran with `--ar_args '--seed 3'` and was killed in the AR's second epoch.
Its logs are cut to their first lines. As it is unpacked elsewhere, it has also been moved.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import stubs
import torch

from espnet_pgpt import InputError, ParallelGPT
from espnet_pgpt.cli.main import main
from espnet_pgpt.recipe.scaffold import PATH
from espnet_pgpt.recipe.training import Conflict

SEED = "--seed 3"
pytestmark = pytest.mark.slow


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("half_trained.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "voice"
    (folder / "path.sh").write_text(PATH.format(bin=shlex.quote(str(Path(sys.executable).parent))))
    return stubs.InProcess(folder, builtin_voice="auto", ar_args=SEED, whisper="")


def shell(recipe, *arguments):
    command = [recipe / "run.sh", "--nj", "1", "--whisper", "", *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def history(folder):
    """Return each epoch's training figures, whose times no second run would repeat."""
    stats = torch.load(folder / "checkpoint.pth", weights_only=True)["reporter"]["stats"]
    return {epoch: figures["train"] for epoch, figures in stats.items()}


def test_it_goes_on_without_training_anything_again_and_takes_more_experiments(old):
    tokenizer, first = (old / "exp/tokenizer/latest.pth").read_bytes(), history(old / "exp/ar")
    scored = {"whisper": "openai/whisper-tiny", "score_args": "--no-dnsmos", "stop_stage": 12}
    assert old.run(ar_args=f"{SEED} --log_interval 5") == ["ar", "nar"]
    assert not {"dump_features", "build_token_list", "dump_tokens", "align"} & set(old.jobs)
    assert (old / "exp/tokenizer/latest.pth").read_bytes() == tokenizer
    assert (list(first), list(history(old / "exp/ar"))) == ([1], [1, 2])
    assert history(old / "exp/ar")[1] == first[1]
    assert ParallelGPT.from_pretrained(old / "exp/pack/model.zip", "cpu").say("Hi").seconds > 0

    merged = {"tag": "merged", "tokenizer_args": "--model_conf streams=[[semantic,acoustic]]"}
    deeper = {"tag": "deeper", "ar_args": "--model_conf layers=2 --max_epoch 1"}
    assert old.run(**merged) == ["tokenizer", "ar", "nar"]
    assert "dump_features" not in old.jobs
    assert old.run(**deeper, **scored) == ["ar"]
    for options in ({}, merged, deeper):
        old.run(**options, **scored)
        assert old.jobs == []
    table = (old / "exp/score/test/RESULTS.md").read_text()
    names = ["parallel_gpt", "parallel_gpt_deeper", "parallel_gpt_merged"]
    assert re.findall(r"^\| (\w+) \| 2 \|", table, re.M) == [*names, "recordings"]
    assert f"| {names[0]} | {names[2]} | " in table, "a paired difference"
    assert all(name in (old / "exp/score/test/listen.html").read_text() for name in names)


def test_the_options_of_the_first_run_after_the_upgrade_do_not_matter(old):
    assert old.run(tag="b", ar_args="--seed 4", test_sets="dev", stop_stage=8) == []
    assert "dump_features" not in old.jobs
    with pytest.raises(Conflict, match="seed: was 3, is now 4"):
        old.run(ar_args="--seed 4")


def test_a_changed_config_is_named_and_a_copy_of_the_old_one_goes_on(old):
    config = old / "conf/train_tokenizer.yaml"
    shutil.copy(config, old / "conf/as_it_was.yaml")
    config.write_text(config.read_text().replace("lr: 0.001", "lr: 0.5"))
    with pytest.raises(Conflict, match=r"optim_conf\.lr: was 0\.001, is now 0\.5"):
        old.run()
    assert old.run(tokenizer_config="conf/as_it_was.yaml", stop_stage=8) == []
    assert not {"dump_features", "dump_tokens"} & set(old.jobs)


def test_a_half_made_feature_cache_keeps_its_shards(old):
    shutil.rmtree(old / "exp")
    (old / "dump/features/.done").rename(old / "dump/features/.started")
    ark = (old / "dump/features/train/shards/0/mel.ark").stat()
    old.run(stop_stage=4)
    assert (old / "dump/features/train/shards/0/mel.ark").stat().st_ino == ark.st_ino


def test_its_own_scripts_still_train_and_lose_nothing_until_it_is_upgraded(old):
    resumed = shell(old, "--stage", 9, "--stop_stage", 9, "--ar_args", SEED)
    assert resumed.returncode == 0, resumed.stderr
    trained = history(old / "exp/ar")
    assert list(trained) == [1, 2]
    for changed in (["--stage", 9], ["--stage", 2, "--test_sets", "dev"]):
        assert "pgpt new-recipe --upgrade" in shell(old, *changed).stderr
    assert history(old / "exp/ar") == trained
    assert (old / "dump/features/train/mel.scp").exists()

    main(["new-recipe", "--upgrade", str(old.folder)])
    upgraded = shell(old, "--stage", 9, "--stop_stage", 9, "--ar_args", SEED)
    assert "Stage 9: Train the AR: up to date" in upgraded.stdout, upgraded.stderr


def test_its_own_scripts_see_an_edited_transcript_and_keep_a_correction(old):
    def prepare():
        return shell(old, "--stop_stage", 1)

    (old / "recordings/0.txt").write_text("Good evening.\n")
    assert prepare().returncode == 0
    (table,) = (path for path in old.folder.glob("data/*/text") if "evening" in path.read_text())
    table.write_text(corrected := table.read_text().replace("evening", "night"))
    (old / "recordings/.DS_Store").write_text("junk")
    assert prepare().returncode == 0
    assert table.read_text() == corrected


def test_a_correction_from_before_the_upgrade_costs_neither_itself_nor_the_cache(old):
    table = old / "data/train/text"
    table.write_text(corrected := table.read_text().replace(".\n", " again.\n", 1))
    with pytest.raises(InputError, match="data/train/text is not as the recipe left it"):
        old.run()
    (old / "data/train/text").rename(old / "mine")
    old.run(stop_stage=1)
    table.write_text(corrected)
    with pytest.raises(Conflict, match=r"training transcripts: changed\nThe ways"):
        old.run()
    assert old.run(accept_changes="true", stop_stage=7) == []
    assert not {"dump_features", "dump_tokens"} & set(old.jobs)
