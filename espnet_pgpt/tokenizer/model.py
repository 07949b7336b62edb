"""The Parallel Tokenizer."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.frontend.f0 import Harmonics, quantize, relative
from espnet_pgpt.layers.sequences import length_mask, window
from espnet_pgpt.tokenizer.attention import Memory
from espnet_pgpt.tokenizer.augment import Augmentation
from espnet_pgpt.tokenizer.bandwidth import bandwidth, extend
from espnet_pgpt.tokenizer.denoiser import PromptDenoiser
from espnet_pgpt.tokenizer.flow import Conditions, FlowMatching
from espnet_pgpt.tokenizer.postnet import Postnet
from espnet_pgpt.tokenizer.speaker import SpeakerEncoder, SpeakerLosses
from espnet_pgpt.tokenizer.standardizer import Standardizer
from espnet_pgpt.tokenizer.steady_noise import uncover
from espnet_pgpt.tokenizer.stream import Stream
from espnet_pgpt.tokenizer.timbre import Timbre
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.weights import fingerprint

LOSS_WEIGHTS = {
    "feature": 1.0,
    "frame": 4.0,
    "envelope": 4.0,
    "symbol": 0.7,
    "speaker": 0.1,
    "distillation": 1.0,
    "timbre": 5.0,
    "mel": 5.0,
    "flow": 1.0,
    "denoiser": 5.0,
    "postnet": 3.0,
    "adversarial": 1.0,
    "matching": 4.0,
    "discriminator": 2.0,
}

type Conf = Mapping[str, Any] | None


BUCKET = 24


def bucket(frames: int, multiple: int = BUCKET) -> int:
    """Round a length up. A CPU compiles and keeps a kernel for each new shape."""
    return -(-frames // multiple) * multiple


def without_learning(conf: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a tokenizer that is only to run, which then loads seconds sooner."""
    return {**conf, "stream": {**(conf.get("stream") or {}), "learns": False}}


class ParallelTokenizer(nn.Module):
    """Speech to tokens `(batch, frames, streams, layers)` and a speaker vector, and back to mel.

    Args:
        extractor: The frozen frontends and the mel spectrogram.
        speakers: How many speakers the cross-entropy tells apart; 0 leaves that loss out.
        symbols: The size of the text's table, which training with `phonetic` needs.
        phonetic: Also train the first stream with `PhoneticLosses`.
        streams: The features that each stream quantizes. The first is the one aligned to text.
        residual: Each later stream quantizes only what those before it leave unexplained.
        residual_dropout: The share of training's rows that are decoded without those streams.
        f0: The F0 is a further column of the tokens, the same in each layer, and the decoder
            gets its harmonic comb.
        full_band: The treble that a prompt or a training recording lacks is extrapolated, and
            the discriminator does not judge it.
        timbre: The settings of a `Timbre`, if there is to be one.
        denoiser: Likewise for the `PromptDenoiser`.
        postnet: Likewise for the `Postnet`, which brings the adversarial loss.
        crop_frames: How much of each utterance a training step decodes.
        prompt_frames: With `timbre` or the flow's `attention`, the most of the same utterance that
            prompts it. Without, the prompt is another utterance.
        adaptation_steps: The gradient steps by which a `Voice` adapts the decoder to itself.
        stream_steps: If given, the streams train alone for so many steps, and are then fixed.
            Tokens, and the AR and NAR trained on them, stay valid while the decoder trains.
    """

    def __init__(
        self,
        extractor: FeatureExtractor,
        speakers: int = 0,
        symbols: int = 0,
        phonetic: bool = False,
        streams: Sequence[Sequence[str]] = (("semantic",), ("acoustic",)),
        stream: Conf = None,
        residual: bool = False,
        residual_dropout: float = 0.65,
        f0: bool = False,
        speaker_encoder: Conf = None,
        flow: Conf = None,
        full_band: bool = False,
        timbre: Conf = None,
        denoiser: Conf = None,
        postnet: Conf = None,
        augmentation: Conf = None,
        crop_frames: int = 200,
        prompt_frames: int = 300,
        adaptation_steps: int = 0,
        stream_steps: int | None = None,
        loss_weights: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__()
        frontends, mel = extractor.frontends, extractor.mel
        self.roles = sorted({role for roles in streams for role in roles})
        if missing := {*self.roles, *["f0"] * f0} - frontends.keys():
            raise InputError(f"The tokenizer reads `{min(missing)}`, which the features lack.")
        if unknown := set(loss_weights or {}) - LOSS_WEIGHTS.keys():
            raise InputError(
                f"Unknown loss `{min(unknown)}`: choose from {', '.join(LOSS_WEIGHTS)}."
            )
        self.extractor, self.crop_frames, self.stream_steps = extractor, crop_frames, stream_steps
        self.loss_weights = {**LOSS_WEIGHTS, **(loss_weights or {})}
        self.group = math.lcm(*(frontends[role].group for role in self.roles))
        self.names, self.has_f0 = ["_".join(roles) for roles in streams], f0
        self.residual_dropout, width = residual_dropout, 0
        for name, roles in zip(self.names, streams, strict=True):
            own = {role: frontends[role] for role in roles}
            module = build(Stream, stream, "stream", frontends=own, given_size=residual * width)
            self.add_module(f"{name}_stream", module)
            width += module.width
        shape = {"n_mels": mel.n_mels, "steps_per_frame": mel.steps_per_frame}
        self.mel_standardizer = Standardizer(mel.n_mels * mel.steps_per_frame)
        self.speaker_encoder = build(SpeakerEncoder, speaker_encoder, "speaker_encoder", **shape)
        size = self.speaker_encoder.size
        teacher_size = frontends["teacher"].size if "teacher" in frontends else None
        self.speaker_losses = SpeakerLosses(size, speakers, teacher_size)
        self.phonetic_losses = None
        if phonetic and symbols:
            from espnet_pgpt.tokenizer.phonetics import PhoneticLosses  # numba is slow to import

            first = next(iter(self.streams.values()))
            sizes = first.quantizer.codebook_size, mel.n_mels, mel.steps_per_frame
            self.phonetic_losses = PhoneticLosses(first.width, symbols, *sizes)
        f0 = f0 or ("acoustic" in self.names and getattr(frontends["acoustic"], "relative", False))
        self.harmonics = Harmonics(mel) if f0 else None
        inputs = {"input_size": width, "speaker_size": size, "harmonics": bool(self.harmonics)}
        self.flow = build(FlowMatching, flow, "flow", guessed=timbre is not None, **inputs, **shape)
        self.full_band, self.timbre, self.denoiser, self.postnet = full_band, None, None, None
        if timbre is not None:
            first_width = self.streams[self.names[0]].width
            self.timbre = build(Timbre, timbre, "timbre", input_size=first_width, **shape)
        if denoiser is not None:
            self.denoiser = build(
                PromptDenoiser, denoiser, "denoiser", size=math.prod(shape.values())
            )
        if postnet is not None:
            self.postnet = build(Postnet, postnet, "postnet", hidden_size=self.flow.width, **shape)
        self.augmentation = build(Augmentation, augmentation, "augmentation")
        self.prompt_frames, self.adaptation_steps = prompt_frames, adaptation_steps
        self.steps = nn.Buffer(torch.zeros((), dtype=torch.float64))

    @property
    def streams(self) -> dict[str, Stream]:
        return {name: getattr(self, f"{name}_stream") for name in self.names}

    @property
    def token_shape(self) -> dict[str, int]:
        """What the AR and the NAR must know of the tokens."""
        first = self.streams[self.names[0]]
        size = first.quantizer.codebook_size
        shape = {"streams": len(self.names), "rvq_layers": first.layers, "codebook_size": size}
        return shape | {"f0": True} if self.has_f0 else shape

    @property
    def fingerprint(self) -> str:
        """A digest of the weights that give tokens their meaning."""
        return fingerprint(self.streams.values())

    @property
    def inputs(self) -> list[str]:
        """The names of the features that it reads."""
        return ["mel", *self.roles, *["f0"] * bool(self.harmonics)]

    @property
    def reads_frames(self) -> bool:
        """Whether the decoder reads a prompt frame by frame, and not only its speaker vector."""
        return self.timbre is not None or self.flow.attention is not None

    @property
    def codes(self) -> Tensor:
        """The codebooks, `(streams, layers, entries, size)`."""
        return torch.stack([stream.quantizer.rvq.codebooks for stream in self.streams.values()])

    def encode(self, features: Mapping[str, Tensor], lengths: Tensor) -> Tensor:
        """Quantize padded frozen features of `lengths` frames."""
        frames = int(lengths.max())
        tokens = self.encode_streams(*self.crop(features, torch.zeros_like(lengths), lengths))
        if not self.has_f0:
            return tokens[:, :frames]
        f0, voiced = features["f0"][:, :frames].unbind(-1)
        octaves = relative(f0, voiced.bool() & length_mask(lengths, frames))
        column = quantize(octaves, self.token_shape["codebook_size"])[..., None, None]
        return torch.cat([tokens[:, :frames], column.expand(-1, -1, 1, tokens.shape[3])], dim=2)

    def encode_streams(self, features: Mapping[str, Tensor], mask: Tensor) -> Tensor:
        tokens: list[Tensor] = []
        for stream in self.streams.values():
            is_residual = stream.predictor is not None
            given = self.decode_streams(torch.stack(tokens, dim=2)) if is_residual else None
            tokens.append(stream.encode(features, mask, given))
        return torch.stack(tokens, dim=2)

    @torch.no_grad()
    def tokenize(self, features: Mapping[str, Tensor]) -> Tensor:
        """One utterance's `inputs` to its tokens `(frames, streams, layers)`."""
        batch = {name: value[None].float() for name, value in features.items()}
        frames = self.stack(batch["mel"]).shape[1]
        return self.encode(batch, torch.tensor([frames], device=batch["mel"].device))[0]

    def extend(self, mel: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return a stacked log-mel with any treble put in, and the bands that were its own."""
        transform, steps = self.extractor.mel, self.unstack(mel)
        if not self.full_band:
            return mel, torch.full((len(mel),), transform.n_mels, device=mel.device)
        mask = mask.repeat_interleave(transform.steps_per_frame, dim=1)
        bands = bandwidth(steps, mask, transform.centres.to(mel.device))
        return extend(steps, bands).view_as(mel), bands

    def denoise(self, mel: Tensor, lengths: Tensor) -> Tensor:
        """Extend and standardize a prompt's stacked log-mel, and take out its noise."""
        mask = length_mask(lengths, mel.shape[1])
        mel = self.mel_standardizer(self.extend(mel, mask)[0])
        return self.denoiser(mel, mask) if self.denoiser else mel

    def clean(self, mel: Tensor, uncovers: bool = True) -> Tensor:
        """As `denoise`, from one reference's log-mel `(steps, n_mels)` to another."""
        frames = self.stack(mel[None])
        lengths = torch.tensor([frames.shape[1]], device=mel.device)
        guess = self.unstack(self.mel_standardizer.inverse(self.denoise(frames, lengths)))[0]
        if self.denoiser is None or not uncovers:
            return guess
        heard = self.extend(frames, length_mask(lengths, frames.shape[1]))[0]
        return uncover(guess, self.unstack(heard)[0])

    def embed_speaker(self, mel: Tensor, mel_lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return what `SpeakerEncoder` does, for a log-mel `(batch, steps, n_mels)`."""
        lengths = mel_lengths // self.extractor.mel.steps_per_frame
        return self.speaker_encoder(self.denoise(self.stack(mel), lengths), lengths)

    def decode_streams(self, tokens: Tensor, drop_layers: bool = False) -> Tensor:
        """Return the decoded frames of the streams that `tokens` has, side by side."""
        pairs = zip(self.streams.values(), tokens.unbind(2), strict=False)
        return torch.cat([stream.decode(own, drop_layers) for stream, own in pairs], dim=-1)

    def weigh_residual(self, decoded: Tensor, weight: Tensor | float) -> Tensor:
        """Scale the share of `decode_streams` that comes from residual streams."""
        own = sum(stream.width for stream in self.streams.values() if stream.predictor is None)
        return torch.cat([decoded[..., :own], decoded[..., own:] * weight], dim=-1)

    def remember(self, tokens: Tensor, mel: Tensor, speaker: Tensor) -> Memory | None:
        """Encode a prompt for `attention`: its tokens and what `denoise` gave, with no padding."""
        whole = speaker.new_ones(tokens.shape[:2], dtype=torch.bool)
        return self.flow.remember(self.decode_streams(tokens), mel, speaker, whole)

    def conditions(
        self,
        tokens: Tensor,
        lengths: Tensor,
        speaker: Tensor,
        f0: Tensor | None = None,
        memory: Memory | None = None,
        residual: float = 1.0,
        timbre: Tensor | None = None,
    ) -> Conditions:
        """Gather what the decoder takes. `tokens` may have any of the first layers.

        `harmonics` needs `f0` in Hz, and `attention` the `memory` of a prompt.
        The `residual` streams count so much. The `timbre` is what `self_prompted` gave.
        """
        comb = self.harmonics(f0) if self.harmonics else None
        mask = length_mask(lengths, tokens.shape[1])
        streams, guess = self.weigh_residual(self.decode_streams(tokens), residual), None
        if self.timbre is not None and timbre is not None:
            guess = self.timbre(streams, comb, mask).guess(timbre)
        return Conditions(streams, speaker, mask, memory, comb, guess)

    def self_prompted(self, given: Conditions, mel: Tensor) -> tuple[Conditions, Tensor | None]:
        """Prompt a recording by its own denoised `mel`, hiding from each frame the answer.

        Also return its timbre.
        """
        if self.timbre is None:
            return given.self_prompted(), None
        sounds = self.timbre(given.streams, given.comb, given.mask)
        given = given.self_prompted()._replace(guess=self.timbre.cross_validate(sounds, mel))
        return given, self.timbre.fit(sounds, mel)

    def decode(
        self,
        given: Conditions,
        steps: int,
        temperature: float,
        calibration: Tensor | None = None,
        noise: Tensor | None = None,
    ) -> Tensor:
        """Make a log-mel `(batch, steps, n_mels)`: regression, flow matching, postnet.

        `noise` is like two stacked mels side by side: the flow's, and then the postnet's.
        """
        first, second = (None, None) if noise is None else noise.chunk(2, dim=-1)
        smooth, hidden = self.flow.regress(given)
        if calibration is not None:
            smooth = smooth + self.flow.regressors(hidden) @ calibration
        detail = self.flow.sample(hidden, given.mask, steps, temperature, first)
        if self.postnet is None:
            mel = smooth + detail
        else:
            comb = torch.zeros_like(smooth) if given.comb is None else given.comb
            cleanest = given.mask.new_zeros(len(smooth), dtype=torch.long)
            mel = self.postnet(smooth, detail, comb, hidden, cleanest, second)
        return self.unstack(self.mel_standardizer.inverse(mel))

    @torch.no_grad()
    def reconstruct(self, features: Mapping[str, Tensor], steps: int = 6) -> Tensor:
        """Return the log-mel that the decoder makes of one utterance's own tokens and voice."""
        batch = {name: value[None].float() for name, value in features.items()}
        stacked = self.stack(batch["mel"])
        frames = torch.tensor([stacked.shape[1]], device=stacked.device)
        tokens, clean = self.encode(batch, frames), self.denoise(stacked, frames)
        speaker = self.speaker_encoder(clean, frames)[0]
        f0 = batch["f0"][..., 0] if self.harmonics else None
        given = self.conditions(tokens, frames, speaker, f0, self.remember(tokens, clean, speaker))
        return self.decode(self.self_prompted(given, clean)[0], steps, temperature=1.0)[0]

    def crop(
        self, features: Mapping[str, Tensor], starts: Tensor, lengths: Tensor
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Cut the features to whole groups that cover `lengths` frames, and mask those."""
        size = bucket(int(lengths.max()), math.lcm(self.group, BUCKET))
        cropped = {role: window(features[role], starts, size) for role in self.roles}
        return cropped, length_mask(lengths, size)

    def stack(self, mel: Tensor) -> Tensor:
        """Put the mel steps of each frame side by side."""
        steps = self.extractor.mel.steps_per_frame
        return pad(mel, (0, 0, 0, -mel.shape[1] % steps)).reshape(
            len(mel), -1, steps * mel.shape[2]
        )

    def unstack(self, frames: Tensor) -> Tensor:
        return frames.reshape(len(frames), -1, self.extractor.mel.n_mels)
