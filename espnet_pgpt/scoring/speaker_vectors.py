"""The `spembs` of a stock ESPnet model, from the extractor that it was trained with."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import kaldiio
import numpy as np
import soundfile
import torch

from espnet_pgpt.data.audio import Samples, read_audio
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_text

FS = 16000
KALDI_MODEL = "downloads/0008_sitw_v2_1a/exp/xvector_nnet_1a"

USUAL = {
    "pgpt_speaker": "pgpt:exp/model",
    "espnet_spk": "espnet:espnet/voxcelebs12_rawnet3",
    "xvector": f"kaldi:{KALDI_MODEL}",
}
"""By the name of the table that a model trained on, the extractor that recipes fill it with."""

KALDI_STEPS = """\
compute-mfcc-feats --high-freq=7600 --num-mel-bins=30 --num-ceps=30 --snip-edges=false scp:wav.scp ark:mfcc
compute-vad --vad-energy-threshold=5.5 --vad-proportion-threshold=0.12 --vad-frames-context=2 ark:mfcc ark:vad
apply-cmvn-sliding --center=true --cmn-window=300 ark:mfcc ark:centred
select-voiced-frames ark:centred ark:vad ark:voiced
nnet3-copy --nnet-config=model/extract.config model/final.raw network
nnet3-xvector-compute --use-gpu=no --min-chunk-size={least} --chunk-size={most} network ark:voiced ark:vector
"""  # noqa: E501

type Extractor = Callable[[Path], Samples]


def kaldi_extractor(source: str) -> Extractor:
    """Run Kaldi's programs with the settings of its SITW x-vector model, as ESPnet's recipes do."""
    model = Path(source).resolve()
    if not (model / "final.raw").is_file() or not shutil.which("nnet3-xvector-compute"):
        raise InputError(
            f"This model needs Kaldi's programs on PATH, and their x-vector model in {source}. "
            "It is in 0008_sitw_v2_1a.tar.gz, from kaldi-asr.org/models/m8."
        )
    least, most = (int(read_text(model / f"{end}_chunk_size")) for end in ("min", "max"))

    def extract(prompt: Path) -> Samples:
        # Kaldi would run a file name that ends in a bar, so it sees only names of ours.
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "model").symlink_to(model)
            (folder / "wav.scp").write_text("prompt prompt.wav\n")
            soundfile.write(folder / "prompt.wav", read_audio(prompt, FS).clip(-1, 1), FS)
            for step in KALDI_STEPS.format(least=least, most=most).splitlines():
                done = subprocess.run(step.split(), cwd=folder, capture_output=True, text=True)
                if done.returncode:
                    raise InputError(f"{prompt}: {step.split()[0]} failed: {done.stderr[-300:]}")
            return np.array(dict(kaldiio.load_ark(str(folder / "vector")))["prompt"])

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


def usual_extractor(training: Mapping[str, Any]) -> str:
    """Tell from a model's training config where its `spembs` came from."""
    tables = training.get("train_data_path_and_name_and_type") or ()
    names = (part for path, name, _ in tables if name == "spembs" for part in Path(path).parts[-2:])
    found = next(filter(None, (USUAL.get(name.removesuffix(".scp")) for name in names)), "")
    # Recipes have also put SpeechBrain's and RawNet's shorter vectors under Kaldi's name.
    if not found or (found.startswith("kaldi") and training["tts_conf"]["spk_embed_dim"] != 512):
        raise InputError("Cannot tell which speaker vectors this model takes. Set `spembs`.")
    return found


def load_extractor(name: str) -> Extractor:
    kind, _, source = name.partition(":")
    if kind not in EXTRACTORS or not source:
        raise InputError(f"`spembs` must be kaldi:DIR, espnet:MODEL or pgpt:MODEL, not {name!r}.")
    return EXTRACTORS[kind](source)
