"""The Parallel Tokenizer."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence, unpad_sequence

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.layers.model import Model, Report, report
from espnet_pgpt.layers.sequences import crop_starts, length_mask, window
from espnet_pgpt.tokenizer.flow import FlowMatching
from espnet_pgpt.tokenizer.speaker import SpeakerEncoder, SpeakerLosses
from espnet_pgpt.tokenizer.standardizer import Standardizer
from espnet_pgpt.tokenizer.stream import Stream

LOSS_WEIGHTS = {
    "feature": 1.0,
    "envelope": 4.0,
    "symbol": 0.7,
    "speaker": 0.1,
    "distillation": 1.0,
    "mel": 5.0,
    "flow": 1.0,
}

type Conf = Mapping[str, Any] | None


class ParallelTokenizer(Model):
    """Speech to tokens `(batch, frames, streams, layers)` and a speaker vector, and back to mel.

    Args:
        extractor: The frozen frontends and the mel spectrogram.
        speakers: How many speakers the cross-entropy tells apart; 0 leaves that loss out.
        symbols: The size of the text's table, which training with `phonetic` needs.
        phonetic: Also train the first stream with `PhoneticLosses`.
        streams: The features that each stream quantizes. The first is the one aligned to text.
        crop_frames: How much of each utterance a training step uses.
        stream_steps: The step at which the streams are fixed for good, if any. Tokens, and
            the AR and NAR trained on them, stay valid while the decoder trains on.
    """

    def __init__(
        self,
        extractor: FeatureExtractor,
        speakers: int = 0,
        symbols: int = 0,
        phonetic: bool = False,
        streams: Sequence[Sequence[str]] = (("semantic",), ("acoustic",)),
        stream: Conf = None,
        speaker_encoder: Conf = None,
        flow: Conf = None,
        crop_frames: int = 200,
        stream_steps: int | None = None,
        loss_weights: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__()
        frontends, mel = extractor.frontends, extractor.mel
        self.roles = sorted({role for roles in streams for role in roles})
        if missing := set(self.roles) - frontends.keys():
            raise InputError(f"A stream reads `{min(missing)}`, which the features do not have.")
        if unknown := set(loss_weights or {}) - LOSS_WEIGHTS.keys():
            raise InputError(
                f"Unknown loss `{min(unknown)}`: choose from {', '.join(LOSS_WEIGHTS)}."
            )
        self.extractor, self.crop_frames, self.stream_steps = extractor, crop_frames, stream_steps
        self.loss_weights = {**LOSS_WEIGHTS, **(loss_weights or {})}
        self.group = math.lcm(*(frontends[role].group for role in self.roles))
        self.streams = {
            "_".join(roles): Stream({role: frontends[role] for role in roles}, **stream or {})
            for roles in streams
        }
        for name, module in self.streams.items():
            self.add_module(f"{name}_stream", module)
        self.mel_standardizer = Standardizer(mel.n_mels * mel.steps_per_frame)
        self.speaker_encoder = SpeakerEncoder(
            mel.n_mels, mel.steps_per_frame, **speaker_encoder or {}
        )
        size = self.speaker_encoder.size
        teacher_size = frontends["teacher"].size if "teacher" in frontends else None
        self.speaker_losses = SpeakerLosses(size, speakers, teacher_size)
        self.phonetic_losses = None
        if phonetic and symbols:
            from espnet_pgpt.tokenizer.phonetics import PhoneticLosses  # numba is slow to import

            first = next(iter(self.streams.values()))
            sizes = first.quantizer.codebook_size, mel.n_mels, mel.steps_per_frame
            self.phonetic_losses = PhoneticLosses(first.width, symbols, *sizes)
        width = sum(module.width for module in self.streams.values())
        self.flow = FlowMatching(width, size, mel.n_mels, mel.steps_per_frame, **flow or {})
        self.steps = nn.Buffer(torch.zeros((), dtype=torch.float64))

    @property
    def token_shape(self) -> dict[str, int]:
        """What the AR and the NAR must know of the tokens."""
        first = next(iter(self.streams.values()))
        size = first.quantizer.codebook_size
        return {"streams": len(self.streams), "rvq_layers": first.layers, "codebook_size": size}

    @property
    def codes(self) -> Tensor:
        """The codebooks, `(streams, layers, entries, size)`."""
        return torch.stack([stream.quantizer.rvq.codebooks for stream in self.streams.values()])

    @property
    def streams_learn(self) -> bool:
        return self.training and (self.stream_steps is None or bool(self.steps < self.stream_steps))

    def encode(self, features: Mapping[str, Tensor], lengths: Tensor) -> Tensor:
        """Quantize padded frozen features of `lengths` frames."""
        frames = int(lengths.max())
        features, mask = self.crop(features, torch.zeros_like(lengths), lengths)
        tokens = [stream.encode(features, mask) for stream in self.streams.values()]
        return torch.stack(tokens, dim=2)[:, :frames]

    def embed_speaker(self, mel: Tensor, mel_lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return what `SpeakerEncoder` does, for a log-mel `(batch, steps, n_mels)`."""
        lengths = mel_lengths // self.extractor.mel.steps_per_frame
        return self.speaker_encoder(self.mel_standardizer(self.stack(mel)), lengths)

    def decode_streams(self, tokens: Tensor) -> Tensor:
        decoded = [s.decode(tokens[:, :, index]) for index, s in enumerate(self.streams.values())]
        return torch.cat(decoded, dim=-1)

    def calibrate(self, tokens: Tensor, speaker: Tensor, mel: Tensor) -> Tensor:
        """Return the flow's calibration to one recording, given as a batch of one."""
        standard = self.mel_standardizer(self.stack(mel))
        return self.flow.calibrate(self.decode_streams(tokens), speaker, standard)

    def decode(self, tokens: Tensor, lengths: Tensor, speaker: Tensor, **sampling: Any) -> Tensor:
        """Make a log-mel `(batch, steps, n_mels)` from tokens with any of the first layers.

        `sampling` is as for `FlowMatching.sample`.
        """
        mask = length_mask(lengths, tokens.shape[1])
        mel = self.flow.sample(self.decode_streams(tokens), speaker, mask, **sampling)
        return self.mel_standardizer.inverse(mel).reshape(len(mel), -1, self.extractor.mel.n_mels)

    def forward(self, **batch: Any) -> Report:
        """Take `speech` and `prompt_speech`, or the cached features of each.

        The losses that need them take `speaker_id`, `prompt_teacher` and `text`.

        The voice comes from the prompt, another utterance, so it cannot carry the words.
        """
        if "speech" in batch:
            batch |= self.extract(batch, "", ["mel", *self.roles])
            batch |= self.extract(batch, "prompt_", ["mel"])
        lengths = batch["mel_lengths"] // self.extractor.mel.steps_per_frame
        starts = crop_starts(lengths, self.crop_frames, self.training) // self.group * self.group
        if self.phonetic_losses is not None and self.streams_learn:  # they need whole utterances
            decoded, losses, stats = self.run_streams(batch, torch.zeros_like(starts), lengths)
            decoded = window(decoded, starts, min(self.crop_frames, decoded.shape[1]))
        else:
            cropped = lengths.clamp(max=self.crop_frames)
            decoded, losses, stats = self.run_streams(batch, starts, cropped)
        mask = length_mask(lengths.clamp(max=self.crop_frames), decoded.shape[1])
        mel = window(self.stack(batch["mel"]), starts, mask.shape[1])
        self.mel_standardizer.observe(mel[mask])

        speaker, frame_mean = self.embed_speaker(batch["prompt_mel"], batch["prompt_mel_lengths"])
        labels = [batch[k][:, 0] if k in batch else None for k in ("speaker_id", "prompt_teacher")]
        losses |= self.speaker_losses(speaker, frame_mean, *labels)
        if self.speaker_losses.in_batch and labels[0] is not None:
            own = self.embed_speaker(batch["mel"], batch["mel_lengths"])[0]
            losses["speaker"] = self.speaker_losses.contrast(speaker, own, labels[0])
        # Detached, so that the mel cannot pull the speaker into the semantic tokens.
        losses |= self.flow(decoded.detach(), speaker, self.mel_standardizer(mel), mask)
        self.steps.add_(self.training)
        total = torch.stack([self.loss_weights[k] * loss for k, loss in losses.items()]).sum()
        return report(total, {f"{k}_loss": loss for k, loss in losses.items()} | stats, len(mel))

    def run_streams(
        self, batch: Mapping[str, Any], starts: Tensor, lengths: Tensor
    ) -> tuple[Tensor, dict[str, Tensor], dict[str, Tensor]]:
        """Return the decoded streams side by side, their losses, and figures to log."""
        features, mask = self.crop(batch, starts, lengths)
        learn = self.streams_learn
        decoded, top_tokens, stats = [], [], {}
        for name, stream in self.streams.items():
            with torch.set_grad_enabled(learn and torch.is_grad_enabled()):
                frames, loss, tokens = stream.train(learn)(features, mask, self.training)
            decoded.append(frames)
            top_tokens.append(tokens[..., 0])
            stats[f"{name}_loss"] = loss
            usage = stream.quantizer.usage(tokens[mask])
            stats |= {f"{name}_usage{layer}": share for layer, share in enumerate(usage, 1)}
        losses = {"feature": torch.stack([stats[f"{name}_loss"] for name in self.streams]).sum()}
        if self.phonetic_losses is not None and learn:
            mel = window(self.stack(batch["mel"]), starts, mask.shape[1])
            texts = unpad_sequence(batch["text"], batch["text_lengths"], batch_first=True)
            losses |= self.phonetic_losses(
                decoded[0], top_tokens[0], mel, mask, texts, int(self.steps)
            )
        return torch.cat(decoded, dim=-1), losses, stats

    def extract(self, batch: Mapping[str, Any], prefix: str, names: list[str]) -> dict[str, Tensor]:
        """Compute what the cache would hold for the batch's `<prefix>speech`."""
        speech = zip(batch[f"{prefix}speech"], batch[f"{prefix}speech_lengths"], strict=True)
        rows = [self.extractor(samples[:length], names) for samples, length in speech]
        cached = {prefix + name: pad_sequence([row[name] for row in rows], True) for name in names}
        lengths = torch.tensor([len(row["mel"]) for row in rows], device=self.steps.device)
        return cached | {f"{prefix}mel_lengths": lengths}

    def crop(
        self, features: Mapping[str, Tensor], starts: Tensor, lengths: Tensor
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Cut the features to whole groups that cover `lengths` frames, and mask those."""
        size = -(-int(lengths.max()) // self.group) * self.group
        cropped = {role: window(features[role], starts, size) for role in self.roles}
        return cropped, length_mask(lengths, size)

    def stack(self, mel: Tensor) -> Tensor:
        """Put the mel steps of each frame side by side."""
        steps = self.extractor.mel.steps_per_frame
        return pad(mel, (0, 0, 0, -mel.shape[1] % steps)).reshape(
            len(mel), -1, steps * mel.shape[2]
        )
