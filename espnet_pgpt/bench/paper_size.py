"""A pack of the large recipes' configs and their default vocoder, with random weights."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from espnet2.beats.encoder import BeatsEncoder
from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2Model
from transformers.utils import logging as transformers_logging

from espnet_pgpt.bench.task import SPEECH_SECONDS, TEXT
from espnet_pgpt.constants import FRAME_RATE, SPACE
from espnet_pgpt.pack.folder import write_folder
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.text.encoder import PHONEMES
from espnet_pgpt.utils.files import read_yaml

CONF = Path(__file__).parents[1] / "template/conf"

STFT = {"n_fft": 1024, "hop_length": 256, "padding": "center"}
VOCOS = {
    "type": "vocos",
    "feature_extractor": {"sample_rate": 24000, "n_mels": 100} | STFT,
    "backbone": {"input_channels": 100, "dim": 512, "intermediate_dim": 1536, "num_layers": 8},
    "head": {"dim": 512} | STFT,
}
"""The sizes of charactr/vocos-mel-24khz, which `vocos.yaml` names."""


def write_frontends(features: dict[str, Any], scratch: Path) -> None:
    """Write base-size checkpoints, up to the layers that are read, and name them in `features`."""
    transformers_logging.disable_progress_bar()
    semantic, acoustic = features["semantic"], features["acoustic"]
    semantic["weights"], acoustic["weights"] = str(scratch / "wav2vec2"), str(scratch / "beats.pt")
    del acoustic["sha256"]
    config = Wav2Vec2Config(num_hidden_layers=semantic["layer"])
    for part in (Wav2Vec2Model(config), Wav2Vec2FeatureExtractor()):
        part.save_pretrained(semantic["weights"])
    cfg = {"embed_dim": 512, "encoder_layers": 12, "deep_norm": True}
    cfg |= {"relative_position_embedding": True, "gru_rel_pos": True}
    beats = BeatsEncoder(1, beats_config=cfg).state_dict()
    torch.save({"cfg": cfg, "model": beats}, acoustic["weights"])


def force_length(model: Synthesizer) -> None:
    """Give every symbol the same duration, at which `TEXT` lasts `SPEECH_SECONDS`."""
    sounds = sum(symbol != SPACE for symbol in model.text_encoder(TEXT))
    frames = round(SPEECH_SECONDS * FRAME_RATE / sounds)
    going_on = (1 - model.decoding.stop_threshold) ** (1 / (frames - 0.5))
    ar = model.ar
    stop: Any = ar.pointer.planner[-1] if ar.pointer and ar.pointer.planner else ar.stop_check
    stop.weight.data.zero_()
    stop.bias.data.fill_(torch.tensor(1 - going_on).logit())


def write_pack(scratch: Path, conf: Path = CONF) -> Path:
    torch.manual_seed(0)
    features = read_yaml(conf / "features.yaml")
    del features["teacher"]  # it serves only training
    write_frontends(features, scratch)
    np.savez(scratch / "aligner.npz", counts=np.zeros(1))
    parts = ("tokenizer", "ar", "nar")
    settings = {part: read_yaml(conf / f"train_{part}.yaml")["model_conf"] for part in parts}
    settings |= {
        "vocoder": VOCOS,
        "features": features,
        "text": {"symbols": PHONEMES, "languages": ["en"], "bpemodel": None},
        "decoding": read_yaml(conf / "decode.yaml"),
        "voice": None,
        "aligner": str(scratch / "aligner.npz"),
    }
    model = Synthesizer(**settings)
    force_length(model)
    write_folder(scratch / "model", settings, model.state_dict())
    return scratch / "model"
