"""The `spembs` of a stock ESPnet model, from the extractor that it was trained with."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from espnet_pgpt.data.audio import Samples, read_audio
from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.baselines.xvector import FS, NETWORK, XVector, voiced_mfccs
from espnet_pgpt.utils.downloads import fetch_folder

KALDI_URL = "https://kaldi-asr.org/models/8/0008_sitw_v2_1a.tar.gz"
KALDI_MODEL = "downloads/0008_sitw_v2_1a/exp/xvector_nnet_1a"

USUAL = {
    "pgpt_speaker": "pgpt:exp/model",
    "espnet_spk": "espnet:espnet/voxcelebs12_rawnet3",
    "xvector": f"kaldi:{KALDI_MODEL}",
}
"""By the name of the table that a model trained on, the extractor that recipes fill it with."""

type Extractor = Callable[[Path], Samples]


def kaldi_extractor(source: str) -> Extractor:
    if source == KALDI_MODEL:
        fetch_folder(KALDI_URL, NETWORK, Path(source))
    model = XVector(Path(source))

    def extract(prompt: Path) -> Samples:
        if not len(features := voiced_mfccs(read_audio(prompt, FS))):
            raise InputError(f"{prompt} has no frame loud enough for Kaldi's x-vector.")
        return model(features).numpy()

    return extract


def espnet_extractor(source: str) -> Extractor:
    from espnet2.bin.spk_inference import Speech2Embedding

    where = {"model_file" if source.endswith(".pth") else "model_tag": source}
    model = Speech2Embedding.from_pretrained(**where)
    return lambda prompt: model(torch.from_numpy(read_audio(prompt, FS))).flatten().numpy()


def pgpt_extractor(source: str) -> Extractor:
    from espnet_pgpt.synthesis.api import ParallelGPT

    model = ParallelGPT.from_pretrained(source, "cpu", "float32")
    return lambda prompt: model.voice(prompt).speaker.numpy()


EXTRACTORS = {"kaldi": kaldi_extractor, "espnet": espnet_extractor, "pgpt": pgpt_extractor}


def usual_extractor(training: Mapping[str, Any], size: int) -> str:
    """Tell from a model's training config where its `spembs` of `size` values came from."""
    tables = training.get("train_data_path_and_name_and_type") or ()
    names = (part for path, name, _ in tables if name == "spembs" for part in Path(path).parts[-2:])
    found = next(filter(None, (USUAL.get(name.removesuffix(".scp")) for name in names)), "")
    # Recipes have also put SpeechBrain's and RawNet's shorter vectors under Kaldi's name.
    if not found or (found.startswith("kaldi") and size != 512):
        raise InputError("Cannot tell which speaker vectors this model takes. Set `spembs`.")
    return found


def load_extractor(name: str) -> Extractor:
    kind, _, source = name.partition(":")
    if kind not in EXTRACTORS or not source:
        raise InputError(f"`spembs` must be kaldi:DIR, espnet:MODEL or pgpt:MODEL, not {name!r}.")
    return EXTRACTORS[kind](source)
