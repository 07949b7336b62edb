"""Voice conversion: a recording's semantic tokens, with an acoustic stream in another voice."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

from espnet_pgpt.ar.generation import generate
from espnet_pgpt.ar.requests import Request
from espnet_pgpt.constants import PAUSE
from espnet_pgpt.data.audio import Samples, is_silent
from espnet_pgpt.data.vad import holds_speech
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.rendering import Renderer
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.speaking import nth_seed
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Voice

SURE_SECONDS = 3
"""In a shorter piece, which can only be a recording's last, the detector may miss a word."""


def recognize(top_tokens: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Return symbols and their durations, by how often the aligner saw each with each token."""
    seen = counts.to(top_tokens.device).unflatten(1, (-1, 2)).sum(-1)[top_tokens]
    shares = seen / seen.sum(1, keepdim=True).clamp(min=1)
    likeliest = (shares.T + avg_pool1d(shares.T, 3, stride=1, padding=1) * 6).argmax(0)
    return likeliest.unique_consecutive(return_counts=True)


def revoice(
    model: Synthesizer,
    tokens: Tensor,
    voice: Voice,
    decoding: Decoding,
    seed: int,
    keep_intonation: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Keep the first stream of `tokens`, and have the AR and the NAR supply the rest and an F0."""
    if tokens.shape[1] == 1:
        return tokens, None
    text, durations = recognize(tokens[:, 0, 0], model.aligner_counts)
    sounds = (text != PAUSE).repeat_interleave(durations)
    sounds |= ~sounds.any()
    if model.ar.pointer is None:
        durations = durations.sum()[None]
    prompt = voice.prompt(model.ar.prompt_frames)
    reading = {name: getattr(decoding, name) for name in ("history", "f0_history", "stride")}
    request = Request(text, prompt, seed, durations, tokens[:, 0], **reading)
    top, f0 = generate(model.ar, [request], model.samplers(decoding))[0].tokens, None
    if (stream := model.f0_stream) is not None:
        source, fit = tokens if keep_intonation else top, None
        if not (keep_intonation and stream.relative):
            fit = stream.fit(stream.steady(source)[sounds], voice, decoding)
        f0 = stream.contour(source, voice.register, fit)
        if (fit or keep_intonation) and model.ar.depth == 1:
            top = stream.write(top, f0, voice.register)
    completed = model.complete(top, voice, decoding)
    return torch.cat([tokens[:, :1, : completed.shape[2]], completed[:, 1:]], dim=1), f0


def convert(
    model: Synthesizer,
    pieces: Iterable[Samples],
    name: str,
    voice: Voice,
    decoding: Decoding,
    seed: int,
    keep_intonation: bool,
) -> Iterator[Speech]:
    """Yield each piece of the recording `name` in `voice`.

    One with no speech becomes silence, as the model would make words of any sound.
    """
    has_sound = has_speech = False
    for index, piece in enumerate(pieces):
        is_tail = has_speech and len(piece) < SURE_SECONDS * model.fs
        has_sound |= (sounds := not is_silent(piece))
        if not sounds or not (is_tail or holds_speech(piece, model.fs)):
            yield Speech(np.zeros_like(piece), model.fs)
            continue
        has_speech, own = True, nth_seed(seed, index)
        tokens = model.analyse(torch.from_numpy(piece)).tokens
        revoiced = revoice(model, tokens, voice, decoding, own, keep_intonation)
        samples = Renderer(model, voice, decoding, own).render(*revoiced)
        yield Speech(samples[: len(piece)].cpu().numpy(), model.fs)
    if not has_speech:
        fault = "holds no speech" if has_sound else "is silent"
        raise InputError(f"{name} {fault}. Give a recording of someone talking.")
