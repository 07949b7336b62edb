"""A stock `Text2Speech` with all of its weights, and without the packages that only train it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from espnet2.bin.tts_inference import Text2Speech
from espnet2.utils.griffin_lim import Spectrogram2Waveform
from espnet2.utils.pretrained import download_pretrained

import espnet_pgpt
from espnet_pgpt.errors import InputError
from espnet_pgpt.pack import archive
from espnet_pgpt.scoring.baselines.wavegan import take_hifigan
from espnet_pgpt.utils.files import read_yaml, write_yaml
from espnet_pgpt.utils.weights import read_weights

GRIFFIN_LIM_ITERATIONS = 64
"""ESPnet's default is 8, which would sell a baseline short."""


def relocate(setting: Any, folder: Path) -> Any:
    """Point a packed config's paths at the pack's files."""
    if isinstance(setting, dict):
        return {key: relocate(value, folder) for key, value in setting.items()}
    is_file = isinstance(setting, str) and len(setting) < 250 and (folder / setting).is_file()
    return str(folder / setting) if is_file else setting


@contextmanager
def located(model: str) -> Iterator[dict[str, Any]]:
    """Yield the `train_config` and `model_file` of a checkpoint, a pack or a zoo tag."""
    if model.endswith(".pth"):
        yield {"train_config": Path(model).with_name("config.yaml"), "model_file": model}
    elif not Path(model).exists() and archive.is_hub_name(model):
        yield download_pretrained(model)
    else:
        with archive.opened(model) as folder, tempfile.TemporaryDirectory() as scratch:
            meta, config = read_yaml(folder / archive.META), Path(scratch, "config.yaml")
            write_yaml(
                config, relocate(read_yaml(folder / meta["yaml_files"]["train_config"]), folder)
            )
            yield {"train_config": config, "model_file": folder / meta["files"]["model_file"]}


def check_weights(tts: Text2Speech, path: Path) -> None:
    """ESPnet leaves random whatever a checkpoint lacks, and says nothing."""
    weights: dict[str, Any] = read_weights(path)
    weights = weights.get("module") or weights.get("state_dict") or weights  # DeepSpeed, Lightning
    # Loading is what applies the hooks that rename an older release's keys.
    missing = tts.model.load_state_dict(weights, strict=False).missing_keys
    learnt = {name for name, _ in tts.model.named_parameters() if ".discriminator." not in name}
    if lacking := sorted(learnt.intersection(missing)):
        raise InputError(f"Its checkpoint lacks {len(lacking)} weights, such as {lacking[0]}.")


def load_stock(training: dict[str, Any], **options: Any) -> Text2Speech:
    """Build the model of a `training` config, with the options of `Text2Speech.from_pretrained`."""
    espnet_pgpt.register()
    hifigan = take_hifigan(options)
    with tempfile.TemporaryDirectory() as scratch:
        # FastSpeech 2's F0 extractor needs pyworld, and so a compiler, and only training runs it.
        write_yaml(config := Path(scratch, "config.yaml"), training | {"pitch_extract": None})
        tts = Text2Speech.from_pretrained(train_config=config, **options)
    check_weights(tts, Path(options["model_file"]))
    if hifigan and tts.tts.require_vocoder:
        if tts.feats_extract is not None:
            hifigan.check_mel(tts.feats_extract.get_parameters())
        tts.vocoder = hifigan.to(next(tts.model.parameters())).eval()
    if tts.tts.require_vocoder and tts.vocoder is None:
        raise InputError("It makes no waveforms. Give it a `vocoder_tag` or a `vocoder_file`.")
    if isinstance(tts.vocoder, Spectrogram2Waveform):
        tts.vocoder.params["n_iter"] = GRIFFIN_LIM_ITERATIONS
    return tts
