from collections import Counter

import pytest

from espnet_pgpt.tasks.balance import BalancedSampler

KEYS = [f"{n:03d}" for n in range(101)]
BATCHES = [tuple(KEYS[start : start + 10]) for start in range(0, 101, 10)]
SPEAKERS = {key: "rare" if key == "050" else "common" for key in KEYS}


@pytest.mark.parametrize(("balance", "share"), [(0.0, 1 / 101), (0.5, 1 / 11), (1.0, 1 / 2)])
def test_a_rare_speaker_gets_the_share_that_the_balance_gives(balance, share):
    sampler = BalancedSampler(BATCHES, SPEAKERS, balance)
    drawn = Counter(key for seed in range(200) for batch in sampler.generate(seed) for key in batch)
    assert drawn["050"] / drawn.total() == pytest.approx(share, rel=0.15)


def test_a_long_utterance_counts_by_its_size():
    sizes = dict.fromkeys(KEYS, 1) | {"050": 25}
    weights = BalancedSampler(BATCHES, SPEAKERS, 0.5, sizes).weights
    assert weights[50] == pytest.approx(5 / (5 + 10))


def test_a_factor_leaves_the_others_of_its_group_alone():
    weights = BalancedSampler(BATCHES, SPEAKERS, 1.0, factors={"000": 0.5}).weights
    assert weights[[0, 1, 50]] / weights[1] == pytest.approx([0.5, 1, 100])


def test_batches_keep_their_sizes_and_their_order_of_lengths():
    sampler = BalancedSampler(BATCHES, SPEAKERS, 0.5)
    batches = sampler.generate(3)
    assert list(map(len, batches)) == list(map(len, BATCHES))
    assert (keys := [key for batch in batches for key in batch]) == sorted(keys)
    assert batches == sampler.generate(3) != sampler.generate(4)
