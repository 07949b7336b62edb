"""The speaker encoder, its condition encoder and its two losses."""

import torch
from espnet2.spk.encoder.ecapa_tdnn_encoder import EcapaTdnnEncoder
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, normalize

from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.sequences import crop_starts, length_mask, sinusoids, take
from espnet_pgpt.utils.ranks import rows_of_all_ranks

EVALUATION_WINDOWS = 4

MAX_CLASSES = 20000
CONTRAST = 10.0


class ConditionEncoder(nn.Module):
    """Pools frames to their attention-weighted mean and deviation, and projects those."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.attention = nn.Linear(width, 1)
        self.output = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, size))

    def forward(self, frames: Tensor) -> Tensor:
        weights = self.attention(frames).softmax(dim=1)
        mean = (weights * frames).sum(1)
        variance = (weights * (frames - mean[:, None]).square()).sum(1)
        return self.output(torch.cat([mean, (variance + 1e-5).sqrt()], dim=-1))


class SpeakerEncoder(nn.Module):
    """ECAPA-TDNN with positions, pooled to one vector of `size`.

    ECAPA has no mask, so it reads only full windows of `window_frames`, and a shorter
    reference wraps around. The vector's last `n_mels` values are the reference's average
    spectrum, which the flow adds to its output: a new voice's colour needs no learning.
    """

    def __init__(
        self,
        n_mels: int,
        steps_per_frame: int,
        channels: int = 512,
        size: int = 512,
        window_frames: int = 150,
    ) -> None:
        super().__init__()
        if size <= n_mels:
            raise InputError(f"The speaker vector's size, {size}, must exceed n_mels, {n_mels}.")
        self.n_mels, self.size, self.window_frames = n_mels, size, window_frames
        self.ecapa = EcapaTdnnEncoder(n_mels * steps_per_frame, ndim=channels, output_size=size)
        self.condition_encoder = ConditionEncoder(size, size - n_mels)

    def forward(self, mel: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return the vector, and the mean of ECAPA's frames, each `(batch, size)`.

        `mel` is standardized, `(batch, frames, steps_per_frame * n_mels)`.
        """
        if self.training:
            count = 1 if len(mel) > 1 else 2  # ECAPA's batch norm needs two windows
            starts = crop_starts(lengths.repeat_interleave(count), self.window_frames, True)
            starts = starts.view(-1, count)
        else:
            spread = torch.linspace(0, 1, EVALUATION_WINDOWS, device=mel.device)
            starts = ((lengths - self.window_frames).clamp(min=0)[:, None] * spread).long()
        offsets = torch.arange(self.window_frames, device=mel.device)
        positions = (starts[..., None] + offsets).flatten(1) % lengths[:, None]
        windows = take(mel, positions).reshape(starts.numel(), self.window_frames, -1)
        frames = self.ecapa(windows).mT
        pooled = self.condition_encoder(frames + 0.1 * sinusoids(offsets, self.size))
        pooled = pooled.unflatten(0, starts.shape).mean(1)
        vector = torch.cat([pooled, self.average_spectrum(mel, lengths)], dim=-1)
        return vector, frames.mean(1).unflatten(0, starts.shape).mean(1)

    def average_spectrum(self, mel: Tensor, lengths: Tensor) -> Tensor:
        """Average the frames that are louder than their row's mean, which skips pauses."""
        spectra = mel.unflatten(-1, (-1, self.n_mels)).mean(2)
        mask = length_mask(lengths, mel.shape[1])
        loudness = spectra.mean(-1)
        threshold = (loudness * mask).sum(1) / lengths - 1e-4
        chosen = (mask & (loudness >= threshold[:, None]))[..., None]
        return (spectra * chosen).sum(1) / chosen.sum(1)


class SpeakerLosses(nn.Module):
    """Cross-entropy over the training speakers, and cosine distance to the teacher.

    Above `MAX_CLASSES` speakers, most have a few clips and a head for all would outweigh the
    model. The cross-entropy is then over the batch: which of its utterances had this prompt?
    """

    def __init__(self, size: int, speakers: int, teacher_size: int | None) -> None:
        super().__init__()
        self.in_batch = speakers > MAX_CLASSES
        self.classifier = nn.Linear(size, speakers) if speakers and not self.in_batch else None
        self.projection = nn.Linear(size, teacher_size) if teacher_size else None

    def contrast(self, prompts: Tensor, utterances: Tensor, speaker_id: Tensor) -> Tensor:
        """Take the speaker vectors of both. Other rows by the same speaker count as neither.

        Under DDP, a prompt chooses among the utterances of all ranks.
        """
        utterances, speakers = rows_of_all_ranks(utterances.float()), rows_of_all_ranks(speaker_id)
        rows = torch.arange(len(prompts), device=prompts.device)
        rivals = (speaker_id[:, None] != speakers).fill_diagonal_(True)
        scores = CONTRAST * normalize(prompts) @ normalize(utterances).T
        return cross_entropy(scores.masked_fill(~rivals, -torch.inf), rows)

    def forward(
        self, vector: Tensor, frame_mean: Tensor, speaker_id: Tensor | None, teacher: Tensor | None
    ) -> dict[str, Tensor]:
        """A `speaker_id` of -1, an unknown speaker, adds no loss; nor does a zero `teacher`."""
        losses = {}
        if self.classifier is not None and speaker_id is not None:
            total = cross_entropy(
                self.classifier(vector), speaker_id, ignore_index=-1, reduction="sum"
            )
            losses["speaker"] = total / (speaker_id >= 0).sum().clamp(min=1)
        if self.projection is not None and teacher is not None:
            similarity = cosine_similarity(self.projection(frame_mean), teacher)
            known = teacher.any(-1)
            losses["distillation"] = ((1 - similarity) * known).sum() / known.sum().clamp(min=1)
        return losses
