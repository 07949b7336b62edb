import torch

from espnet_pgpt.recipe.assemble import interpolate


def test_mixing_the_pretrained_weights_back_leaves_the_frozen_ones_exact():
    frozen, count = torch.randn(99), torch.tensor(7)
    tuned = {"frozen": frozen, "tuned": torch.tensor(10.0), "count": count, "new": frozen}
    mixed = interpolate(
        tuned, {"frozen": frozen, "tuned": torch.tensor(0.0), "count": 0 * count}, 0.2
    )
    assert (mixed["tuned"], mixed["count"]) == (8, 7)
    assert mixed["frozen"].equal(frozen)
    assert mixed["new"].equal(frozen)


def test_a_negative_zero_keeps_its_bits_and_so_the_streams_fingerprint():
    weights = {"frozen": torch.tensor([-0.0, 0.0])}
    assert interpolate(weights, weights, 0.2)["frozen"].signbit().tolist() == [True, False]
