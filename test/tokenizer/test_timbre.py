import pytest
import tiny
import torch

from espnet_pgpt.tokenizer.timbre import FOLD_FRAMES, FOLD_MARGIN, Timbre

N_MELS, SOUNDS = 6, 5


def build():
    return Timbre(SOUNDS, N_MELS, 2, **tiny.DECODER["timbre"])


def speech(voices, frames):
    """Each voice `(batch, SOUNDS, N_MELS)` has its own spectrum for each sound."""
    sounds = torch.eye(SOUNDS)[torch.randint(SOUNDS, (len(voices), frames))]
    return sounds, (sounds @ voices).tile(2), torch.ones(len(voices), frames, dtype=torch.bool)


def test_it_learns_to_say_new_speech_as_any_new_voice_said_its_prompt():
    timbre = build()
    optimizer = torch.optim.Adam(timbre.parameters(), 0.02)
    for _ in range(120):
        voices = torch.randn(8, SOUNDS, N_MELS)
        (heard, prompt, mask), (said, target, _) = speech(voices, 40), speech(voices, 40)
        guess = timbre(said, None, mask).guess(timbre.fit(timbre(heard, None, mask), prompt))
        optimizer.zero_grad()
        (error := (guess - target).square().mean()).backward()
        optimizer.step()
    assert error < 0.1  # a mean spectrum would leave 0.8


def test_padding_is_not_fitted():
    timbre, (sounds, mel, mask) = build(), speech(torch.randn(1, SOUNDS, N_MELS), 30)
    mask[:, 20:] = False
    padded = timbre.fit(timbre(sounds, None, mask), mel + 100 * ~mask[..., None])
    cut = timbre.fit(timbre(sounds[:, :20], None, mask[:, :20]), mel[:, :20])
    torch.testing.assert_close(padded, cut, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("frames", [3, 2 * FOLD_FRAMES + 11])
def test_a_frame_of_a_prompt_is_guessed_without_its_answer(frames):
    timbre, (sounds, mel, mask) = build(), speech(torch.randn(1, SOUNDS, N_MELS), frames)
    changed, described = mel.clone(), timbre(sounds, None, mask)
    changed[:, : FOLD_FRAMES + FOLD_MARGIN] += 1
    moved = (
        timbre.cross_validate(described, changed) - timbre.cross_validate(described, mel)
    ).abs()
    assert moved[:, :FOLD_FRAMES].max() < 1e-2
    assert (moved[:, 2 * FOLD_FRAMES :] > 0.1).all()
