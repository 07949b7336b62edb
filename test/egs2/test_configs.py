"""The large recipes' configs stay in step with the small ones that have made speech."""

import re

import pytest
import tiny

EGS = tiny.ROOT / "egs2"
SMALL = EGS / "librispeech/pgpt1/conf/paper"
NAMES = ["features", "decode", *(f"train_{m}" for m in ("tokenizer", "vocoder", "ar", "nar"))]

SIZES = (
    r"\w*widths?|\w*size|\w*blocks|layers|heads|expansion|channels|\w+_frames|pointer_convolutions"
    r"|upsample_scales|resblock_\w+|use_additional_convs|scales|periods|max_groups"
    r"|max_downsample_channels|fs|n_fft|win_length|hop_length|n_mels|max_utterances"
)
SCHEDULE = (
    r"batch_(size|bins)|num_workers|num_iters_per_epoch|max_epoch|patience|keep_nbest_models"
    r"|use_amp|lr|scheduler2?(_conf\..*)?|stream_steps|start_step|mel_epochs|dropout"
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
    changed |= {f"{key}.*" for key in sections[0] ^ sections[1] if "discriminator" not in key}
    return {key for key in changed if not free.fullmatch(key) or key.endswith("stream.layers")}


@pytest.mark.parametrize("recipe", ["libritts", "emilia"])
@pytest.mark.parametrize("name", NAMES)
def test_a_large_config_has_the_design_of_the_small_one(recipe, name):
    assert not differences(EGS / f"{recipe}/pgpt1/conf/{name}.yaml", SMALL / f"{name}.yaml")


def test_the_starter_has_another_design():
    found = differences(tiny.TEMPLATE / "conf/small/train_ar.yaml", SMALL / "train_ar.yaml")
    assert {"model_conf.prefix", "model_conf.lookahead"} <= found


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


def test_the_plain_ar_has_no_pointer_and_so_all_of_its_history():
    expected = tiny.read(tiny.TEMPLATE / "conf/train_ar.yaml")
    del expected["model_conf"]["history_dropout"]
    expected["model_conf"]["pointer"] = False
    assert tiny.read(tiny.TEMPLATE / "conf/tuning/train_ar_plain.yaml") == expected
