"""The log-mel spectrogram that the decoder makes, and its inverse by Griffin-Lim."""

from typing import Literal

import torch
import torchaudio
from torch import Tensor
from torch.nn.functional import pad

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.randomness import drawing_from


class MelSpectrogram(torch.nn.Module):
    """Log-mel magnitudes, at a whole number of steps to a token frame.

    Each band has unit area, on either `scale`. At the level that the models hear, a `floor` of
    1e-4 is noise 52 dB under the speech, and one of 1e-5 about that of 16-bit samples.
    """

    bank: Tensor
    centres: Tensor
    window: Tensor
    dual: Tensor  # the window with which frames add up to the samples again

    def __init__(
        self,
        fs: int,
        n_fft: int = 1024,
        win_length: int = 640,
        hop_length: int = 160,
        n_mels: int = 80,
        fmin: float = 0.0,
        fmax: float | None = None,
        scale: Literal["slaney", "htk"] = "slaney",
        floor: float = 1e-4,
    ) -> None:
        super().__init__()
        if fs % (hop_length * FRAME_RATE):
            raise InputError(
                f"hop_length {hop_length} must divide a 20 ms frame, "
                f"which is {fs / FRAME_RATE:g} samples at {fs} Hz."
            )
        self.fs, self.n_fft, self.hop_length, self.n_mels = fs, n_fft, hop_length, n_mels
        self.steps_per_frame, self.floor = fs // (hop_length * FRAME_RATE), floor
        bank = torchaudio.functional.melscale_fbanks(
            n_fft // 2 + 1, fmin, fmax or fs / 2, n_mels, fs, "slaney", scale
        )
        self.register_buffer("bank", bank, persistent=False)
        centres = torch.linspace(0, fs / 2, len(bank)) @ bank / bank.sum(0)
        self.register_buffer("centres", centres, persistent=False)
        self.register_buffer("window", torch.hann_window(win_length), persistent=False)
        hops = pad(self.window.square(), (0, -win_length % hop_length)).view(-1, hop_length)
        overlap = hops.sum(0).repeat(len(hops))[:win_length].clamp(min=1e-6)
        self.register_buffer("dual", self.window / overlap, persistent=False)

    def stft(self, speech: Tensor) -> Tensor:
        """`(..., samples)` to complex `(..., samples // hop_length, n_fft // 2 + 1)`."""
        sizes = self.n_fft, self.hop_length, len(self.window), self.window
        return torch.stft(speech, *sizes, pad_mode="constant", return_complex=True).mT[..., :-1, :]

    def istft(self, spectrum: Tensor) -> Tensor:
        """Invert `stft` for one utterance, which fades within half a window of each end.

        `torch.istft` takes three times as long.
        """
        steps, hop, size = len(spectrum), self.hop_length, len(self.window)
        first = (self.n_fft - size) // 2
        frames = torch.fft.irfft(spectrum, self.n_fft)[:, first : first + size] * self.dual
        added = frames.new_zeros(steps + -(-size // hop), hop)
        for shift, part in enumerate(frames.split(hop, 1)):
            added[shift : shift + steps, : part.shape[1]].add_(part)
        centre = self.n_fft // 2 - first
        return added.flatten()[centre : centre + steps * hop]

    @property
    def spread(self) -> Tensor:
        """The matrix that interpolates a gain for each band to one for each FFT bin."""
        return (self.bank / self.bank.sum(1, keepdim=True).clamp(min=1e-9)).T

    def filter(self, speech: Tensor, gain: Tensor) -> Tensor:
        """Scale one utterance's bands by a `gain` `(steps, n_mels)`."""
        return self.istft(self.stft(speech) * (gain @ self.spread))

    def forward(self, speech: Tensor) -> Tensor:
        """`(..., samples)` to `(..., samples // hop_length, n_mels)`."""
        return (self.stft(speech.float()).abs() @ self.bank).clamp(min=self.floor).log()

    def griffin_lim(
        self, mel: Tensor, iterations: int = 48, generator: torch.Generator | None = None
    ) -> Tensor:
        """`(steps, n_mels)` to `(steps * hop_length,)`, from random phases."""
        samples = len(mel) * self.hop_length
        # The transform reflects half a window at each end, so it needs that much signal.
        tail = mel[-1:].expand(self.n_fft // self.hop_length + 1, -1)
        mel = torch.cat([mel, tail])
        magnitude = (mel.exp() @ torch.linalg.pinv(self.bank)).clamp(min=0)
        with drawing_from(generator):
            return torchaudio.functional.griffinlim(
                magnitude.T,
                self.window,
                self.n_fft,
                self.hop_length,
                len(self.window),
                power=1.0,
                n_iter=iterations,
                momentum=0.99,
                length=None,
                rand_init=True,
            )[:samples]
