import checkpoints
import hub
import pytest
import stages
import stubs
import tiny

from espnet_pgpt import InputError

ALL = ["features", "tokenizer", "vocoder", "ar", "nar"]


@pytest.fixture
def build(tmp_path, features, monkeypatch):
    """Builds the template's models, made tiny. `changes` are to their configs, or are options."""

    monkeypatch.chdir(tmp_path)

    def run(parts, **changes):
        configs = {task: tiny.shrink(f"train_{task}.yaml", task) for task in tiny.MODELS}
        configs["baseline"] = tiny.read(
            tiny.ROOT / "egs2/librispeech/pgpt1/conf/train_baseline.yaml"
        )
        words = ["--frozen"] * ("features" in parts)
        for name, config in (configs | {"features": features}).items():
            path = tiny.write(tmp_path / f"{name}.yaml", config | changes.pop(name, {}))
            used = "pretrained" not in changes if name == "features" else name in parts
            words += [f"--{name}_config", path] * used
        stages.run("preflight", *words, *(f"--{name}={value}" for name, value in changes.items()))

    return run


def test_sound_configs_pass_and_leave_nothing_behind(build, tmp_path):
    build([*ALL, "baseline"])
    assert {path.suffix for path in tmp_path.iterdir()} == {".yaml"}


@pytest.mark.parametrize(
    ("task", "change", "cause"),
    [
        ("tokenizer", "--model_conf flow.widht=8", "Did you mean `width`"),
        ("tokenizer", "--model_conf flow.attention.heads=5", "heads|unflatten"),
        ("tokenizer", "--model_conf streams=[[prosodic]]", "prosodic"),
        ("vocoder", "--model_conf generator.upsample_scales=[2,2]", "upsample_scales"),
        ("vocoder", {"scheduler2_conf": {"gama": 0.9}}, "gama"),
        ("vocoder", {"patience": 3}, "early_stopping_criterion"),
        ("ar", "--max_epochs 3", "unrecognized arguments"),
        ("ar", {"pateince": 3}, "pateince"),
        ("ar", {"optim": "scaled_adam"}, "scaledadam"),
        ("ar", {"optim_conf": {"lr": "1e-4"}}, "TypeError"),  # which YAML reads as text
        ("ar", {"scheduler_conf": {"decay_epoch": 3}}, "decay_epoch"),
        ("ar", {"best_model_criterion": [["valid", "acc", "max"]]}, "must name one of loss"),
        ("nar", {"batch_type": "lenght"}, "lenght"),
        ("nar", {"batch_type": "folded"}, "fold_length"),
        ("nar", {"batch_bins": "24k"}, "24k"),
        ("nar", {"optim_conf": {"betas": [0.9, 9.8]}}, "beta"),
        ("baseline", "--tts_conf adin=8", "adin"),
    ],
)
def test_a_mistake_is_named_with_its_config(build, task, change, cause):
    with pytest.raises(InputError, match=rf"{task}\.yaml[^:]*: .*({cause})"):
        build([task], **{f"{task}_args" if isinstance(change, str) else task: change})


def test_all_mistakes_come_at_once_and_before_any_weights_are_fetched(build):
    absent = {"acoustic": {"type": "beats", "weights": "absent.pt"}}
    with pytest.raises(InputError, match=r"(?s)^[^\n]*at least 8.*widht") as caught:
        build(ALL, features=absent, ngpu=8, nar_args="--model_conf widht=8")
    assert "absent.pt" not in str(caught.value)
    with pytest.raises(InputError, match="Did you mean `layer`"):
        build(ALL, features={"acoustic": absent["acoustic"] | {"layr": 2}})
    with pytest.raises(InputError, match=r"absent\.pt: no such file"):
        build(["features"], features=absent)


def test_a_pretrained_vocoder_is_fetched_and_must_fit_the_mel(build, tmp_path):
    checkpoints.write_vocos(folder := tmp_path / "vocos", n_mels=16, sample_rate=16000)
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    named = tiny.read(tiny.TEMPLATE / "conf/vocos.yaml")
    config = tiny.write(tmp_path / "vocos.yaml", named | {"sha256": None})  # ours is random
    fitting = {"mel": tiny.MEL | {"n_fft": 1024, "win_length": 1024, "scale": "htk"}}
    with hub.holding(files, tmp_path / "cache") as server:
        with pytest.raises(InputError, match=r"vocos\.yaml: .* cannot read the model's mel"):
            build([], pretrained_vocoder=config)
        build([], pretrained_vocoder=config, features=fitting)
        server.files = {}  # as for a node that has only the cache
        build([], pretrained_vocoder=config, features=fitting)


def test_a_pretrained_vocoder_is_checked_first_and_trains_nothing(tmp_path):
    recipe, config = stubs.Recipe(tmp_path), tiny.TEMPLATE / "conf/vocos.yaml"
    with pytest.raises(InputError, match="takes no --vocoder_args"):
        recipe.run(vocoder_config=config, vocoder_args="--max_epoch 2")
    assert recipe.run(vocoder_config=config, stop_stage=11) == ["tokenizer", "ar", "nar"]
    assert "--pretrained_vocoder" in (recipe / "exp/preflight/models/.guard.json").read_text()


def test_only_what_has_changed_or_failed_is_checked_again(tmp_path, monkeypatch):
    recipe = stubs.Recipe(tmp_path)
    recipe.run(stop_stage=12, ngpu=1)
    assert recipe.checks == ["check_gpus", "preflight", "score"]
    recipe.run(stop_stage=12, ngpu=1)
    assert recipe.checks == []

    def fail(*_):
        raise InputError("A mistake.")

    monkeypatch.setattr(recipe, "check", fail)
    for _ in range(2):
        with pytest.raises(InputError, match="A mistake"):
            recipe.run(ngpu=1, nar_args="--num_workers four", corpus="other")
        assert (recipe.checks, recipe.jobs) == (["preflight"], [])


def test_a_pack_to_fine_tune_brings_its_own_sizes(build):
    ignored = {"model_conf": {"widht": 8}}
    build(["tokenizer", "ar", "nar"], pretrained="starter", ar=ignored)
    with pytest.raises(InputError, match="widht"):
        build(["ar"], pretrained="starter", ar_args="--model_conf widht=8")
