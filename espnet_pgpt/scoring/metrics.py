"""The metrics' models: ASR, speaker embeddings and MOS predictors. None is ever trained on."""

import functools
import importlib
import io
import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from statistics import fmean
from typing import Any

import numpy as np
import torch

from espnet_pgpt.data.audio import Samples
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.campplus import CamPlusPlus
from espnet_pgpt.frontend.weights import find_weights
from espnet_pgpt.recordings.recognizer import Whisper
from espnet_pgpt.scoring.protocol import FS, UTMOS_FILE, WAVLM_FILE, Protocol
from espnet_pgpt.scoring.words import characters, plain_words
from espnet_pgpt.utils.channels_last import fast_kernels
from espnet_pgpt.utils.weights import load_strictly, read_weights

SHORTEST = FS // 4
"""A shorter clip is padded, as the models' convolutions need a few frames."""


def require(module: str, remedy: str = "Install espnet_pgpt with its `score` extra.") -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # Resemblyzer's old imports
            return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"{error}. {remedy}") from error


def load_speaker_model(protocol: Protocol, device: torch.device) -> Callable[[Samples], Samples]:
    if protocol.speaker_model:
        onnx = CamPlusPlus(protocol.speaker_model)
        return lambda samples: onnx(torch.from_numpy(samples))[0].numpy()
    if protocol.wavlm:
        from espnet_pgpt.scoring.wavlm import WavLMEcapa

        model = WavLMEcapa(find_weights(protocol.wavlm, WAVLM_FILE), device)
        return lambda samples: model(torch.from_numpy(samples)).cpu().numpy()
    resemblyzer = require("resemblyzer")
    encoder = resemblyzer.VoiceEncoder(device, verbose=False)
    return lambda samples: encoder.embed_utterance(resemblyzer.preprocess_wav(samples))


def load_distill_mos(device: torch.device) -> Callable[[Samples], float]:
    """The mean over the package's own windows. It would hold them all at once, at 100 MB each."""
    sqa = require("distillmos.sqa")
    with redirect_stdout(io.StringIO()):  # it prints the path of its weights
        model = sqa.ConvTransformerSQAModel().eval().to(device)

    @torch.no_grad()
    def predict(samples: Samples) -> float:
        speech, extra = torch.from_numpy(samples).to(device), max(0, len(samples) - sqa.SEQ_LEN)
        starts = np.linspace(0, extra, math.ceil(extra / sqa.MAX_HOP_LEN) + 1, dtype=int)
        return fmean(float(model(speech[None, start : start + sqa.SEQ_LEN])) for start in starts)

    return predict


def load_dnsmos() -> Callable[[Samples], float]:
    """P.835's overall score."""
    dnsmos = require("speechmos.dnsmos")
    return lambda samples: float(dnsmos.run(np.clip(samples, -1, 1), FS)["ovrl_mos"])


def load_utmos(weights: str, device: torch.device) -> Callable[[Samples], float]:
    path, network = (
        find_weights(weights, UTMOS_FILE),
        require("utmos_pytorch.utmos_torch"),
    )

    class Strict(network.UTMOSScoreTorch):  # type: ignore[name-defined]
        def load_utmos_weights(self, *_: object) -> None:
            wanted, stored = self.model.state_dict(), read_weights(path)
            load_strictly(self.model.eval(), {k: v for k, v in stored.items() if k in wanted}, path)

    model = Strict(str(path), device)
    return lambda samples: float(model.score(torch.from_numpy(lengthen(samples)).to(device)))


class Metrics:
    """Those of a `Protocol`, on samples at `FS`."""

    def __init__(self, protocol: Protocol, device: torch.device) -> None:
        self.protocol, self.device = protocol, device
        self.predictors = {"distill_mos": load_distill_mos(device)} if protocol.distill_mos else {}
        if protocol.dnsmos:
            self.predictors["dnsmos"] = load_dnsmos()
        if protocol.utmos:
            self.predictors["utmos"] = load_utmos(protocol.utmos, device)
        self.speaker_model = load_speaker_model(protocol, device)
        self.whisper = Whisper(protocol.whisper, device)

    @functools.cached_property
    def paraformer(self) -> Any:
        funasr = require("funasr", "Paraformer needs the package funasr.")
        options = {"device": str(self.device), "disable_update": True, "disable_pbar": True}
        return funasr.AutoModel(model=self.protocol.paraformer, **options)

    def transcribe(self, clips: Sequence[Samples], language: str) -> list[str]:
        if language == "zh" and self.protocol.paraformer:
            return [self.paraformer.generate(input=clip)[0]["text"] for clip in clips]
        with fast_kernels(self.device, bfloat16=False):
            return self.whisper.transcribe(clips, language)

    def words(self, text: str, language: str) -> list[str]:
        if self.protocol.seed_tts:
            return plain_words(text, language)
        return characters(text) if language == "zh" else self.whisper.words(text)

    def embed(self, samples: Samples) -> Samples:
        """Return the speaker's embedding, at unit length."""
        vector = self.speaker_model(lengthen(samples))
        return vector / np.linalg.norm(vector)

    def quality(self, samples: Samples) -> dict[str, float]:
        """Return each predicted MOS, from 1 to 5."""
        return {name: predict(samples) for name, predict in self.predictors.items()}


def lengthen(samples: Samples) -> Samples:
    return np.pad(samples, (0, max(0, SHORTEST - len(samples))))
