"""The shell stages, in a recipe of our own whose path has a space in it."""

import shutil
import subprocess

import pytest
import soundfile
import tiny


@pytest.fixture(scope="module")
def recipe(tmp_path_factory, features):
    recipe, mini = tmp_path_factory.mktemp("my recipe"), tiny.ROOT / "egs2/mini/pgpt1"
    shutil.copytree(mini / "local", recipe / "local")
    for name in ("pgpt.sh", "path.sh", "cmd.sh"):
        (recipe / name).symlink_to(mini / name)
    for model in tiny.MODELS:
        tiny.write(recipe / f"conf/train_{model}.yaml", tiny.shrink(f"train_{model}.yaml", model))
    tiny.write(recipe / "conf/features.yaml", features)
    shutil.copy(tiny.TEMPLATE / "conf/decode.yaml", recipe / "conf")
    return recipe


def run(recipe, *arguments):
    options = ["--local_data_opts", "--sentences 2", "--whisper", "", "--nj", "1"]
    command = ["./pgpt.sh", *options, *arguments]
    return subprocess.run(command, cwd=recipe, capture_output=True, text=True)


def stages_run(result):
    assert result.returncode == 0, result.stdout + result.stderr
    lines = [line for line in result.stdout.splitlines() if line.startswith("Stage")]
    return [int(line.split()[1].strip(":")) for line in lines if "up to date" not in line]


def test_every_stage_runs_once_and_again_only_if_its_inputs_change(recipe):
    first = run(recipe)
    assert stages_run(first) == [*range(1, 12), 11, 13]
    assert "epoch 1: validation loss" in first.stdout
    wavs = list(recipe.glob("exp/decode/test/*.wav"))
    assert len(wavs) == 16
    assert all(soundfile.info(wav).frames > 0 for wav in wavs)
    assert (recipe / "exp/pack/model.zip").is_file()

    assert stages_run(run(recipe, "--nj", "3")) == []
    assert stages_run(run(recipe, "--nar_args", "--max_epoch 2", "--stop-stage=10")) == [10]
    assert "The training was resumed" in (recipe / "exp/nar/train.log").read_text()

    failed = run(recipe, "--ar_args", "--model_conf widht=8")
    assert failed.returncode != 0
    assert "widht" in failed.stderr
    assert str(recipe / "exp/ar/train.log") in failed.stderr
    assert "Traceback" not in failed.stderr
    assert (recipe / "exp/ar.old1/valid.loss.best.pth").is_file()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--stgae", "2"], "no option --stgae"),
        (["--stage"], "needs a value"),
        (["--nj", "0"], "from 1 up"),
        (["--cache_features", "yes"], "true or false"),
        (["--stage", "9", "--dumpdir", "other"], "Run the earlier stages first"),
    ],
)
def test_a_mistaken_option_is_named(recipe, arguments, cause):
    result = run(recipe, *arguments)
    assert result.returncode != 0
    assert cause in result.stderr


def test_help_shows_options_and_their_values(recipe):
    assert "The first stage to run [1]" in run(recipe, "--help").stdout
