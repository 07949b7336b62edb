"""Voices of format 1 hold no audio. Those of its starter model get some from that decoder."""

from pathlib import Path

import torch

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.layers.sequences import padded
from espnet_pgpt.synthesis.f0 import F0Stream
from espnet_pgpt.synthesis.voice import Recording, Voice
from espnet_pgpt.tokenizer.model import ParallelTokenizer, without_learning
from espnet_pgpt.utils.files import read_yaml
from espnet_pgpt.utils.randomness import drawing_from
from espnet_pgpt.utils.weights import load_strictly, read_weights
from espnet_pgpt.vocoder.source_filter import Source

FOLDER = Path(__file__).parents[1] / "starter_format1"


@torch.no_grad()
def recover_recording(voice: Voice) -> Recording:
    conf = read_yaml(FOLDER / "tokenizer.yaml")
    if voice.space != conf["space"]:
        raise InputError(
            "The voice was saved by release 0.2.0 with another model. Use it with that model, or "
            "save it again from its recording: a new voice works with every model."
        )
    extractor = FeatureExtractor(**conf["features"])
    extractor.frontends["semantic"] = unread = Frontend()
    unread.size = conf["semantic_size"]
    with drawing_from(torch.Generator().manual_seed(0)):
        tokenizer = ParallelTokenizer(extractor, **without_learning(conf["tokenizer"])).eval()
        load_strictly(tokenizer, read_weights(FOLDER / "tokenizer.pth"), FOLDER)
        given = tokenizer.conditions(*padded([voice.tokens]), voice.speaker[None])
        steps, temperature = conf["flow"]
        mel = tokenizer.decode(given, steps, temperature, voice.calibration)[0]
        noise = torch.randn(len(voice.tokens) * extractor.fs // FRAME_RATE)
    f0 = F0Stream.of(tokenizer)
    assert f0 is not None
    return Recording.of(f0.vocode(mel, Source(f0.contour(voice.tokens, None), noise)), extractor.fs)
