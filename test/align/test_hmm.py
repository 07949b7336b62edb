import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.align.hmm import MIN_PAUSE_FRAMES, Aligner, Chain
from espnet_pgpt.constants import PAUSE, SPACE


def utterance(random):
    """Return a text with no pause marked, tokens that name their symbols, and the truth."""
    truth = [PAUSE]
    for word in random.permutation(np.arange(2, 14)).reshape(4, 3):
        truth += [*word, PAUSE if random.random() < 0.3 else SPACE]
    truth = np.array([*truth[:-1], PAUSE])
    durations = random.integers(2, 7, len(truth)) * (truth != SPACE) + 5 * (truth == PAUSE)
    text = truth.copy()
    text[1:-1][text[1:-1] == PAUSE] = SPACE
    tokens = 2 * np.repeat(truth, durations) + random.integers(2, size=durations.sum())
    return text, tokens, truth, durations


def examples(random):
    pairs = (utterance(random)[:2] for _ in range(150))
    return [(Chain(text, len(tokens)), tokens) for text, tokens in pairs]


def test_another_recordings_text_is_refused_and_noise_matches_no_text():
    random, aligner = np.random.default_rng(0), Aligner(14, 28)
    aligner.fit(known := examples(random))
    own, wrong = aligner.own_and_wrong_fits(known)
    least, (text, tokens, *_) = (own.min() + wrong.max()) / 2, utterance(random)
    assert aligner.align(text, tokens, least)[1].sum() == len(tokens)
    with pytest.raises(InputError, match="does not match the speech"):
        aligner.align(utterance(random)[0], tokens, least)
    noise = [(chain, random.integers(28, size=len(tokens))) for chain, tokens in known]
    assert (aligner.matched(known), aligner.matched(noise)) == pytest.approx((1, 0.5), abs=0.15)


def test_finds_durations_and_unmarked_pauses_from_a_flat_start():
    random, aligner = np.random.default_rng(0), Aligner(14, 28)
    aligner.fit(examples(random))
    for _ in range(20):
        text, tokens, truth, durations = utterance(random)
        np.testing.assert_equal(aligner.align(text, tokens), (truth, durations))


@given(
    words=st.lists(st.lists(st.integers(2, 5), min_size=1, max_size=4), min_size=1, max_size=5),
    extra=st.integers(0, 40),
    seed=st.integers(0, 99),
)
def test_any_alignment_covers_the_frames_and_every_sound(words, extra, seed):
    random, aligner = np.random.default_rng(seed), Aligner(6, 8)
    aligner.scores = random.standard_normal(aligner.scores.shape, np.float32)
    text = np.array([PAUSE, *[s for word in words for s in (*word, SPACE)][:-1], PAUSE])
    frames = (text != SPACE).sum() + extra
    aligned, durations = aligner.align(text, random.integers(8, size=frames))
    assert durations.sum() == frames
    assert ((durations == 0) == (aligned == SPACE)).all()
    assert (aligned[text > SPACE] == text[text > SPACE]).all()
    assert (durations[aligned == PAUSE][1:-1] >= MIN_PAUSE_FRAMES).all()


def test_a_text_longer_than_its_speech_is_refused():
    with pytest.raises(InputError, match="3 frames are too few for 4 symbols"):
        Aligner(6, 8).align(np.array([PAUSE, 2, 3, PAUSE]), np.zeros(3, np.int64))
