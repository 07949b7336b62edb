import numpy as np
import pytest

from espnet_pgpt.align.hmm import Aligner, Chain
from espnet_pgpt.constants import PAUSE
from espnet_pgpt.recipe.alignment import find_least_fit

SOUNDS = 12


def example(random, variants):
    """Each sound has so many tokens, so that a small corpus shows few of them."""
    text = np.array([PAUSE, *random.permutation(np.arange(2, 2 + SOUNDS)), PAUSE])
    symbols = np.repeat(text, random.integers(3, 6, len(text)))
    tokens = variants * symbols + random.integers(variants, size=len(symbols))
    return Chain(text, len(tokens)), tokens


@pytest.mark.parametrize(("size", "variants", "caught"), [(24, 40, 0), (40, 60, 0), (100, 4, 15)])
def test_right_texts_that_were_not_learnt_from_stay(size, variants, caught):
    random = np.random.default_rng(0)
    known, new = ([example(random, variants) for _ in range(count)] for count in (size, 16))
    known[:2] = (known[1][0], known[0][1]), (known[0][0], known[1][1])  # two texts are swapped
    aligner = Aligner(2 + SOUNDS, variants * (2 + SOUNDS))
    aligner.fit(known)
    least = find_least_fit(aligner, known, [str(n // 4) for n in range(size)])
    own, wrong = aligner.own_and_wrong_fits(new)
    assert ((own < least).sum(), (wrong < least).sum()) == (0, caught)
