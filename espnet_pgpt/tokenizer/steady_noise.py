"""Reading a voice from under steady noise, in a log-mel `(steps, n_mels)`.

Where a sound is buried, the denoiser can only guess an average voice's. But the speech's power
still adds to the noise's, and all the steps that hold that sound together tell how much.
"""

import torchaudio
from torch import Tensor
from torch.nn.functional import normalize

QUIET_SHARE = 0.15
CEPSTRA, SHARPNESS = 20, 10.0
"""Two steps hold the same sound by the cosine of so many cepstra, times this, as a logit."""

ROUNDS, PRIOR, LEAST_GAIN = 5, 0.04, 0.25
"""The prior keeps the guess where the steps tell next to nothing."""


def uncover(guess: Tensor, heard: Tensor) -> Tensor:
    """Correct the denoiser's `guess`, by Fisher scoring of a gain on each sound in each band.

    A band counts by how steady its noise is, as music's or babble's mean says little of any step.
    """
    levels, power = guess.logsumexp(1), (2 * heard).exp()
    quiet = levels <= levels.quantile(QUIET_SHARE)
    noise = (power - (2 * guess).exp())[quiet].mean(0).clamp(min=0)
    steadiness = ((2 * heard[quiet].mean(0)).exp() / power[quiet].mean(0)).square()
    cepstra = guess @ torchaudio.functional.create_dct(CEPSTRA, guess.shape[1], "ortho").to(guess)
    sounds = normalize((cepstra - cepstra.mean(0))[:, 1:])
    alike = (sounds @ sounds.T).sub_(1).mul_(SHARPNESS).exp_()
    for _ in range(ROUNDS):
        own = (2 * guess).exp()
        weight = own / (own + noise).square()
        found, expected = (PRIOR + alike @ (weight * x) for x in (power - noise, own))
        guess = guess + steadiness * (found / expected).clamp(min=LEAST_GAIN).log() / 2
    return guess
