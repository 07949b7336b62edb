"""The recipes of every size have one design."""

import re

import pytest
import tiny
import torch

from espnet_pgpt.bench.paper_size import VOCOS
from espnet_pgpt.choices import vocoder_choices
from espnet_pgpt.frontend.mel import MelSpectrogram

EGS = tiny.ROOT / "egs2"
SMALL = EGS / "librispeech/pgpt1/conf"
NAMES = ["features", "decode", *(f"train_{m}" for m in ("tokenizer", "ar", "nar"))]

SIZES = (
    r"\w*widths?|\w*size|\w*blocks|layers|heads|expansion|channels|\w+_frames|pointer_convolutions"
    r"|fs|n_fft|win_length|hop_length|n_mels"
)
SCHEDULE = (
    r"batch_(size|bins)|num_workers|num_iters_per_epoch|max_epoch|patience|keep_nbest_models"
    r"|use_amp|lr|scheduler(_conf\..*)?|(stream|adaptation)_steps|start_step|dropout|\w+_balance"
    r"|poor_weight"
)
FROZEN = r"semantic\.(weights|layer)|acoustic\..*|teacher\..*"


def flat(config, prefix=""):
    if not isinstance(config, dict):
        return {prefix[:-1]: config}
    return {k: v for key, part in config.items() for k, v in flat(part, f"{prefix}{key}.").items()}


def differences(first, second):
    """Name the settings that differ, but for sizes, schedule and frozen models."""
    first, second = flat(tiny.read(first)), flat(tiny.read(second))
    free = re.compile(rf"(.*\.)?({SIZES}|{SCHEDULE})|{FROZEN}")
    changed = {key for key in first | second if first.get(key) != second.get(key)}
    # A section that is there or not is design, as is the paper's count of RVQ layers.
    sections = [{key.rpartition(".")[0] for key in config} for config in (first, second)]
    changed |= {f"{key}.*" for key in sections[0] ^ sections[1]}
    return {key for key in changed if not free.fullmatch(key) or key.endswith("stream.layers")}


@pytest.mark.parametrize("recipe", ["libritts", "emilia"])
@pytest.mark.parametrize("name", NAMES)
def test_a_large_config_has_the_design_of_the_small_one(recipe, name):
    assert not differences(EGS / f"{recipe}/pgpt1/conf/{name}.yaml", SMALL / f"{name}.yaml")


def test_a_change_of_design_would_show():
    plain = tiny.TEMPLATE / "conf/tuning/train_ar_plain.yaml"
    assert {"model_conf.pointer", "model_conf.lookahead"} <= differences(
        plain, SMALL / "train_ar.yaml"
    )


@pytest.mark.parametrize("recipe", ["libritts", "emilia"])
def test_a_large_recipes_own_vocoder_reads_its_mel_down_to_a_clean_pause(recipe):
    folder = EGS / f"{recipe}/pgpt1"
    assert "--vocoder_config conf/vocos.yaml" in (folder / "run.sh").read_text()
    mel = MelSpectrogram(**tiny.read(folder / "conf/features.yaml")["mel"])
    vocos = vocoder_choices.build(VOCOS, mel=mel)
    pause = 5e-5 * torch.randn(24000)  # 60 dB under the speech
    expected = vocos.feature_extractor(pause[None])[0].T
    assert (vocos.adapt(mel(pause))[2:90] - expected[2:90]).mean().abs() < 0.05


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("tokenizer_only_wav2vec2", "streams"),
        ("tokenizer_only_beats", "streams"),
        ("tokenizer_not_parallel", "streams"),
        ("ar_only", "all_layers"),
    ],
)
def test_an_ablation_changes_one_setting(name, setting):
    conf = tiny.TEMPLATE / "conf"
    own = flat(tiny.read(conf / f"tuning/train_{name}.yaml"))
    full = flat(tiny.read(conf / f"train_{name.partition('_')[0]}.yaml"))
    changed = {key for key in own | full if own.get(key) != full.get(key)}
    assert changed == {f"model_conf.{setting}"}


@pytest.mark.parametrize(
    ("name", "ours", "added"),
    [
        (
            "ar",
            "lookahead summary prompt_first tones history_dropout f0_dropout",
            {"pointer": False},
        ),
        ("tokenizer", "residual f0 adaptation_steps", {}),
    ],
)
def test_the_papers_own_model_lacks_only_our_parts(name, ours, added):
    expected = tiny.read(tiny.TEMPLATE / f"conf/train_{name}.yaml")
    for setting in ours.split():
        del expected["model_conf"][setting]
    expected["model_conf"] |= added
    assert tiny.read(tiny.TEMPLATE / f"conf/tuning/train_{name}_plain.yaml") == expected
