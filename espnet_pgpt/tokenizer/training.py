"""A training step of the Parallel Tokenizer: crops, augmentation and losses."""

import math
import random
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from espnet_pgpt.constants import FRAME_RATE, POOR
from espnet_pgpt.layers.model import Model, Report, report
from espnet_pgpt.layers.sequences import crop_starts, length_mask, masked_mean, window
from espnet_pgpt.tokenizer.augment import uniform, warp
from espnet_pgpt.tokenizer.flow import Conditions
from espnet_pgpt.tokenizer.model import ParallelTokenizer, bucket
from espnet_pgpt.tokenizer.projector import frame_loss
from espnet_pgpt.tokenizer.stream import Quantized

SHORTEST_PROMPT = 40


class Part(NamedTuple):
    """Frames of some utterances, side by side."""

    streams: Tensor  # (batch, frames, size), decoded from their tokens
    mel: Tensor  # (batch, frames, steps_per_frame * n_mels), not standardized
    f0: Tensor | None  # (batch, frames)
    lengths: Tensor

    @property
    def mask(self) -> Tensor:
        return length_mask(self.lengths, self.mel.shape[1])

    def cut(self, starts: Tensor, lengths: Tensor) -> "Part":
        size = bucket(int(lengths.max()))
        streams, mel = (window(x, starts, size) for x in (self.streams, self.mel))
        return Part(
            streams, mel, None if self.f0 is None else window(self.f0, starts, size), lengths
        )


class TrainableTokenizer(ParallelTokenizer, Model):
    """Adds no weights to the tokenizer, only its losses."""

    @property
    def streams_learn(self) -> bool:
        return self.training and (self.stream_steps is None or bool(self.steps < self.stream_steps))

    @property
    def reads_whole(self) -> bool:
        """The phonetic losses align whole utterances to their texts."""
        return self.phonetic_losses is not None and self.streams_learn

    def forward(self, **batch: Any) -> Report:
        """Take `speech` and, unless it `reads_frames`, `prompt_speech`; or their cached features.

        The losses that need them take `speaker_id`, the prompt's `teacher`, `text` and `grade`.

        The voice comes from a prompt that says something else, so it cannot carry the words.
        """
        size = self.crop_frames + (self.draw_prompt_frames() if self.reads_frames else 0)
        if "speech" in batch:
            whole = self.reads_whole or not self.training
            batch |= self.extract(batch, "", self.inputs, None if whole else size)
            batch |= {} if self.reads_frames else self.extract(batch, "prompt_", ["mel"])
        span, losses, stats = self.read_span(batch, size)
        if self.stream_steps is None or not self.streams_learn:
            losses |= self.decode_span(batch, span)
        self.steps.add_(self.training)
        total = torch.stack([self.loss_weights[k] * loss for k, loss in losses.items()]).sum()
        stats = {f"{k}_loss": loss for k, loss in losses.items()} | stats
        return report(total, stats, len(span.lengths))

    def decode_span(self, batch: Mapping[str, Any], span: Part) -> dict[str, Tensor]:
        """Return the losses of all that comes after the streams."""
        losses = {}
        mel, bands = self.extend(span.mel, span.mask)
        grade = batch["grade"][:, 0] if "grade" in batch else torch.zeros_like(span.lengths)
        shown = self.adversarial_rows(grade)
        factors = self.augmentation.factors(~shown & self.training)
        span = self.warp(span._replace(mel=mel), factors)
        self.mel_standardizer.observe(span.mel[span.mask])
        target, prompt = (
            self.split(span) if self.reads_frames else (span, self.read_prompt(batch, factors))
        )

        heard = self.denoise(self.degrade(prompt), prompt.lengths)
        if self.denoiser is not None:
            # A poor recording is no example of a clean one, and prompts the decoder as it is.
            true = self.mel_standardizer(prompt.mel)
            heard = heard.where(grade[:, None, None] < POOR, true)
            losses["denoiser"] = masked_mean((heard - true).square(), prompt.mask)
        speaker, frame_mean = self.speaker_encoder(heard.detach(), prompt.lengths)
        losses |= self.voice_losses(batch, speaker, frame_mean, target, factors != 1)

        memory = self.flow.remember(prompt.streams, heard.detach(), speaker, prompt.mask)
        comb = self.harmonics(target.f0) if self.harmonics else None
        kept = uniform(speaker, 0, 1) >= self.residual_dropout * self.training
        streams, mel = self.weigh_residual(target.streams, kept), self.mel_standardizer(target.mel)
        given = Conditions(streams, speaker, target.mask, memory, comb)
        if self.timbre is not None:
            own = self.harmonics(prompt.f0) if self.harmonics else None
            timbre = self.timbre.fit(self.timbre(prompt.streams, own, prompt.mask), heard.detach())
            guess = self.timbre(streams, comb, target.mask).guess(timbre)
            losses["timbre"] = masked_mean((guess - mel).square(), target.mask)
            given = given._replace(guess=guess.detach())
        return losses | self.decoder_losses(given, mel, shown, grade, bands)

    def draw_prompt_frames(self) -> int:
        """One length for the whole batch, which so has little padding, and for all ranks."""
        shortest = min(SHORTEST_PROMPT, self.prompt_frames)
        drawn = (
            shortest * (self.prompt_frames / shortest) ** random.Random(int(self.steps)).random()
        )
        return (
            min(bucket(round(drawn)), self.prompt_frames) if self.training else self.prompt_frames
        )

    def read_span(
        self, batch: Mapping[str, Any], size: int
    ) -> tuple[Part, dict[str, Tensor], dict[str, Tensor]]:
        """Run at most `size` frames of each utterance through the streams."""
        lengths = batch["mel_lengths"] // self.extractor.mel.steps_per_frame
        starts = crop_starts(lengths, size, self.training) // self.group * self.group
        if self.reads_whole:
            decoded, losses, stats = self.run_streams(batch, torch.zeros_like(starts), lengths)
            decoded = window(decoded, starts, min(bucket(size), decoded.shape[1]))
        else:
            decoded, losses, stats = self.run_streams(batch, starts, lengths.clamp(max=size))
        mel = window(self.stack(batch["mel"]), starts, decoded.shape[1])
        f0 = window(batch["f0"][..., 0], starts, decoded.shape[1]) if self.harmonics else None
        # Detached, so that the mel cannot pull the speaker into the semantic tokens.
        return Part(decoded.detach(), mel, f0, lengths.clamp(max=size)), losses, stats

    def read_prompt(self, batch: Mapping[str, Any], factors: Tensor) -> Part:
        mel = self.stack(batch["prompt_mel"])
        lengths = batch["prompt_mel_lengths"] // self.extractor.mel.steps_per_frame
        mel = self.extend(mel, length_mask(lengths, mel.shape[1]))[0]
        return self.warp(Part(mel[..., :0], mel, None, lengths), factors)

    def split(self, span: Part) -> tuple[Part, Part]:
        """Return a target and its prompt, in either order in the span."""
        own = (span.lengths * 2 // 3).clamp(1, self.crop_frames)
        rest = (span.lengths - own).clamp(min=1)
        first = torch.rand(len(own), device=own.device) < 0.5 * self.training
        return span.cut(rest * ~first, own), span.cut(own * first, rest)

    def warp(self, part: Part, factors: Tensor) -> Part:
        if not self.training or not self.augmentation.warp:
            return part
        with torch.autocast(factors.device.type, enabled=False):
            centres = self.extractor.mel.centres.to(factors.device)
            mel = self.stack(warp(self.unstack(part.mel), factors, centres))
        return part._replace(mel=mel, f0=None if part.f0 is None else part.f0 * factors[:, None])

    def degrade(self, prompt: Part) -> Tensor:
        if not self.training or not self.augmentation.degrades:
            return prompt.mel
        transform = self.extractor.mel.to(prompt.mel.device)
        mask = prompt.mask.repeat_interleave(transform.steps_per_frame, dim=1)
        with torch.autocast(mask.device.type, enabled=False):
            return self.stack(self.augmentation.degrade(self.unstack(prompt.mel), mask, transform))

    def adversarial_rows(self, grade: Tensor) -> Tensor:
        """Mark the rows that train the postnet, which imitates whatever it is shown."""
        if self.postnet is None or self.steps < self.postnet.start_step:
            return torch.zeros_like(grade, dtype=torch.bool)
        order = grade + torch.rand(len(grade), device=grade.device) * self.training
        return order.argsort(stable=True).argsort() < math.ceil(self.postnet.share * len(grade))

    def voice_losses(
        self,
        batch: Mapping[str, Any],
        speaker: Tensor,
        frame_mean: Tensor,
        target: Part,
        warped: Tensor,
    ) -> dict[str, Tensor]:
        """A `warped` row is in nobody's voice, so it has no label and no teacher."""
        label, teacher = (batch[k][:, 0] if k in batch else None for k in ("speaker_id", "teacher"))
        if label is not None:
            label = label.masked_fill(warped, -1)
        if teacher is not None:
            teacher = teacher * ~warped[:, None]
        losses = self.speaker_losses(speaker, frame_mean, label, teacher)
        if self.speaker_losses.in_batch and label is not None:
            own = self.speaker_encoder(self.mel_standardizer(target.mel), target.lengths)[0]
            losses["speaker"] = self.speaker_losses.contrast(
                speaker, own, batch["speaker_id"][:, 0]
            )
        return losses

    def decoder_losses(
        self, given: Conditions, mel: Tensor, shown: Tensor, grade: Tensor, bands: Tensor
    ) -> dict[str, Tensor]:
        smooth, hidden = self.flow.regress(given)
        losses = self.flow.losses(smooth, hidden, mel, given.mask)
        if self.postnet is None or not len(rows := shown.nonzero()[:, 0]):
            return losses
        comb = torch.zeros_like(mel) if given.comb is None else given.comb
        smooth, hidden, mel, comb, mask, grade = (
            x[rows] for x in (smooth, hidden, mel, comb, given.mask, grade)
        )
        with torch.no_grad():
            detail = self.flow.sample(hidden, mask, self.postnet.flow_steps, temperature=1.0)
        fake = self.postnet(smooth.detach(), detail, comb, hidden, grade)
        return losses | self.postnet.losses(fake, mel, comb, grade, mask, bands[rows])

    def run_streams(
        self, batch: Mapping[str, Any], starts: Tensor, lengths: Tensor
    ) -> tuple[Tensor, dict[str, Tensor], dict[str, Tensor]]:
        """Return the decoded streams side by side, their losses, and figures to log."""
        features, mask = self.crop(batch, starts, lengths)
        learn = self.streams_learn
        if self.training and not learn:
            with torch.no_grad():
                for stream in self.streams.values():
                    stream.eval()
                tokens = self.encode_streams(features, mask)
                return self.decode_streams(tokens, drop_layers=True), {}, {}
        results: list[Quantized] = []
        stats = {}
        for name, stream in self.streams.items():
            given = None
            if stream.predictor is not None:
                given = self.decode_streams(torch.stack([r.tokens for r in results], dim=2))
            results.append(result := stream.train(learn)(features, mask, given))
            stats[f"{name}_loss"] = result.loss
            usage = stream.quantizer.usage(result.tokens[mask])
            stats |= {f"{name}_usage{layer}": share for layer, share in enumerate(usage, 1)}
        losses = {"feature": torch.stack([result.loss for result in results]).sum()}
        mel = self.extend(window(self.stack(batch["mel"]), starts, mask.shape[1]), mask)[0]
        spectra = mel.unflatten(-1, (-1, self.extractor.mel.n_mels)).mean(2)
        for result, stream in zip(results, self.streams.values(), strict=True):
            for frames in result.estimates if stream.regroups else ():
                losses["frame"] = losses.get("frame", 0) + frame_loss(frames, spectra, mask)
        if self.phonetic_losses is not None and learn:
            said = zip(batch["text"].cpu(), batch["text_lengths"].tolist(), strict=True)
            texts = [text[:length] for text, length in said]
            losses |= self.phonetic_losses(
                results[0].decoded, results[0].tokens[..., 0], mel, mask, texts, int(self.steps)
            )
        return torch.cat([result.decoded for result in results], dim=-1), losses, stats

    def extract(
        self, batch: Mapping[str, Any], prefix: str, names: list[str], frames: int | None = None
    ) -> dict[str, Tensor]:
        """Compute what the cache would hold for `<prefix>speech`, or for so many `frames` of it.

        Padding would change the features, so the clips of each length run together.
        """
        speech, sizes = batch[f"{prefix}speech"], batch[f"{prefix}speech_lengths"].tolist()
        clips = [self.extractor.level(row[:size]) for row, size in zip(speech, sizes, strict=True)]
        if frames is not None:
            hop = self.extractor.fs // FRAME_RATE
            starts = crop_starts(torch.tensor([len(clip) // hop for clip in clips]), frames, True)
            clips = [c[n * hop :][: frames * hop] for c, n in zip(clips, starts, strict=True)]
        found: dict[int, dict[str, Tensor]] = {}
        for length in {len(clip) for clip in clips}:
            places = [place for place, clip in enumerate(clips) if len(clip) == length]
            features = self.extractor.together(torch.stack([clips[n] for n in places]), names)
            found |= {n: {k: v[row] for k, v in features.items()} for row, n in enumerate(places)}
        rows = [found[place] for place in range(len(clips))]
        cached = {prefix + name: pad_sequence([row[name] for row in rows], True) for name in names}
        lengths = torch.tensor([len(row["mel"]) for row in rows], device=self.steps.device)
        return cached | {f"{prefix}mel_lengths": lengths}
