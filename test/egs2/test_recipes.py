"""The shell stages of each recipe, in folders with a space in their paths."""

import os
import re
import shutil
import subprocess
import zipfile

import checkpoints
import hub
import layouts
import pytest
import soundfile
import stubs
import tiny

from espnet_pgpt import ParallelGPT
from espnet_pgpt.cli.main import main
from espnet_pgpt.data.tables import read_table

pytestmark = pytest.mark.slow

CPU = ["--ngpu", "0", "--whisper", "", "--check_tokenizer", "false"]
SCORED = ["--whisper", "openai/whisper-tiny", "--score_args", "--no-dnsmos"]


def copy_recipe(name, recipe, features):
    """Copy a recipe, changing only its sizes, its steps, and where its frozen weights are."""
    source = tiny.ROOT / "egs2" / name / "pgpt1"
    for part in ("conf", "local"):
        shutil.copytree(source / part, recipe / part)
    shutil.copy(source / "run.sh", recipe)
    for script in ("pgpt.sh", "path.sh", "cmd.sh", "db.sh"):
        (recipe / script).symlink_to(source / script)
    for model in tiny.MODELS:
        config = recipe / f"conf/train_{model}.yaml"
        tiny.write(config, tiny.shrink(config, model))
    config = tiny.read(recipe / "conf/train_vocoder.yaml")
    config["model_conf"]["generator"]["upsample_scales"] = [6, 5, 8]
    tiny.write(recipe / "conf/train_vocoder.yaml", config)
    vocos = {
        "weights": checkpoints.write_vocos(recipe / "downloads/vocos", n_mels=16),
        "sha256": None,
    }
    tiny.write(recipe / "conf/vocos.yaml", tiny.read(recipe / "conf/vocos.yaml") | vocos)
    config = tiny.read(recipe / "conf/features.yaml")
    config["mel"]["n_mels"] = 16
    for role in ("semantic", "acoustic", "teacher"):
        assert config[role]["type"] == features[role]["type"]
        config[role].pop("sha256", None)
        config[role] |= {"weights": features[role]["weights"]} | (
            {} if role == "teacher" else {"layer": 2}
        )
    tiny.write(recipe / "conf/features.yaml", config)
    return recipe


def run(recipe, *arguments, **variables):
    command = [recipe / "run.sh", *CPU, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | {k: str(v) for k, v in variables.items()}
    return subprocess.run(command, cwd="/", env=environment, capture_output=True, text=True)


def stages_run(result):
    assert result.returncode == 0, result.stdout + result.stderr
    lines = [line for line in result.stdout.splitlines() if line.startswith("Stage")]
    return sorted({int(line.split()[1].strip(":")) for line in lines if "up to date" not in line})


def check_output(recipe, wavs, fs):
    found = [soundfile.info(wav) for wav in recipe.glob("exp/decode/test/*.wav")]
    assert [(info.samplerate, info.frames > 0) for info in found] == [(fs, True)] * wavs
    return ParallelGPT.from_pretrained(recipe / "exp/pack/model.zip", "cpu")


def run_by_hand(recipe, folder):
    """Run each logged command in a fresh copy of a recipe, in the order in which they ended."""
    shutil.copytree(recipe, folder, True, shutil.ignore_patterns("data", "dump", "exp"))
    logs = sorted(recipe.glob("exp/*/*.log"), key=lambda log: log.stat().st_mtime_ns)
    lines = [log.read_text().partition("\n")[0].removeprefix("# ") for log in logs]
    lines = [line for line in lines if "absent" not in line and "fetch_only" not in line]
    (folder / "by_hand.sh").write_text("\n".join(["set -e", ". ./path.sh", *lines]))
    stubs.InProcess(folder).bash("./by_hand.sh")


@pytest.fixture(scope="module")
def libritts(tmp_path_factory, features):
    folder = tmp_path_factory.mktemp("my recipe")
    corpus = layouts.write_libritts(folder / "my corpus")
    (corpus / "train-clean-100/19/7/19_7_000009_000000.wav").write_text("RIFF")
    (corpus / "train-clean-100/19/7/19_7_000009_000000.normalized.txt").write_text("Corrupt.")
    recipe = copy_recipe("libritts", folder / "pgpt1", features)
    options = ["--nj", 2, "--test_sets", "test", "--vocoder_config", "conf/train_vocoder.yaml"]
    return recipe, lambda *words, folder=recipe: run(folder, *options, *words, LIBRITTS=corpus)


def test_libritts_runs_every_stage_once_and_again_only_if_its_inputs_change(libritts):
    recipe, run = libritts
    stock = tiny.read(tiny.ROOT / "egs2/librispeech/pgpt1/conf/train_baseline.yaml") | tiny.SCHEDULE
    stock = tiny.write(recipe / "conf/train_baseline.yaml", stock)
    scored = [*SCORED, "--baseline_config", stock, "--baselines", ""]
    first = run(*scored, "--baselines", "absent.zip")
    assert stages_run(first) == [*range(1, 14)]
    assert "goes on without absent.zip." in first.stderr
    card = zipfile.ZipFile(recipe / "exp/pack/model.zip").read("README.md").decode()
    assert re.findall(r"^\| (\w+) \| 4 \|", card, re.M) == [
        "parallel_gpt",
        "baseline",
        "recordings",
    ]
    assert len(list(recipe.glob("exp/baselines/test/*/*.wav"))) == 4
    assert "epoch 1: validation loss" in first.stdout
    assert list(read_table(recipe / "dump/raw/train/skipped")) == ["19_7_000009_000000"]
    assert check_output(recipe, 4, 24000).synthesizer.vocoder is not None

    run_by_hand(recipe, by_hand := recipe.with_name("by hand"))
    assert stages_run(run(*scored, folder=by_hand)) == []
    check_output(by_hand, 4, 24000)

    assert stages_run(run("--nj", "3")) == []
    assert stages_run(run("--nar_args", "--max_epoch 2", "--stop-stage=10")) == [10]
    assert "The training was resumed" in (recipe / "exp/nar/train.log").read_text()

    stopped = run("--ar_args", "--model_conf width=8")
    assert (stopped.returncode, "Stage 4" in stopped.stdout) == (1, False)
    assert "model_conf.width: was 32, is now 8" in stopped.stderr
    failed = run("--ar_args", "--model_conf widht=8", "--tag", "typo")
    assert (failed.returncode, "Stage" in failed.stdout) == (1, False)
    assert "Did you mean `width`?" in failed.stderr
    assert str(recipe / "exp/log_typo/preflight.log") in failed.stderr
    assert "Traceback" not in failed.stderr
    assert (recipe / "exp/ar/valid.loss.best.pth").is_file()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--stgae", "2"], "no option --stgae"),
        (["--stage"], "needs a value"),
        (["--nj", "0"], "from 1 up"),
        (["--cache_features", "yes"], "true or false"),
        (["--stage", "9", "--dumpdir", "other"], "Run the earlier stages first"),
        (["--num_nodes", "2"], "needs a scheduler"),
        (["--ngpu", "99"], "--ngpu is 99"),
        (["--nar_config", "typo.yaml"], "typo.yaml: No such file"),
    ],
)
def test_a_mistaken_option_is_named_before_any_work(libritts, arguments, cause):
    result = libritts[1](*arguments)
    assert result.returncode != 0
    assert cause in result.stderr
    assert "Stage" not in result.stdout


def test_help_shows_options_and_their_values(libritts):
    assert "The first stage to run [1]" in libritts[1]("--help").stdout


def test_emilia_runs_every_stage_from_its_tars_in_splits(tmp_path, features, reference):
    corpus = layouts.write_emilia(tmp_path / "my corpus")
    recipe = copy_recipe("emilia", tmp_path / "my recipe", features)
    result = run(recipe, *SCORED, "--nj", 2, "--split_size", 5, EMILIA=corpus)
    assert stages_run(result) == [1, 2, 3, 5, *range(7, 14)]
    assert "splits/tokens.scp/split.1" in (recipe / "exp/ar/train.log").read_text()
    shutil.rmtree(recipe / "downloads/vocos")
    model = check_output(recipe, 4, 24000)
    assert type(model.synthesizer.vocoder).__name__ == "Vocos"
    assert model.say("你好, world", reference).seconds > 0


def test_a_new_recipe_fine_tunes_a_pack_and_keeps_its_vocoder(tmp_path, pack, model):
    recipe = tmp_path / "it's $mine"
    main(["new-recipe", str(recipe), "--model", str(pack)])
    layouts.write_recordings(recipe / "recordings")
    brief = [
        w
        for m in ("tokenizer", "ar", "nar")
        for w in (f"--{m}_args", "--max_epoch 1 --num_iters_per_epoch 2")
    ]
    with hub.serve("token") as server:
        account = {"HF_ENDPOINT": server.url, "HF_TOKEN": "token", "NO_PROXY": "127.0.0.1"}
        result = run(recipe, *brief, "--hf_repo", "me/voice", "--hf_public", "true", **account)
    assert stages_run(result) == [*range(1, 6), *range(7, 12), 13, 14]
    assert b"Fine-tuned from an earlier model" in server.files["README.md"]
    assert server.created["visibility"] == "public"
    tuned = check_output(recipe, 2, 16000)
    assert tuned.say("Hi").seconds > 0
    assert tuned.synthesizer.vocoder.input_conv.bias.equal(
        model.synthesizer.vocoder.input_conv.bias
    )
    with pytest.raises(SystemExit, match="is not empty"):
        main(["new-recipe", str(recipe)])
