import pytest
import tiny
import torch

from espnet_pgpt.nar.model import CoupledNAR


@pytest.fixture
def nar():
    return CoupledNAR(**tiny.SHAPE, **tiny.TRANSFORMER).eval()


@pytest.fixture
def rows():
    return [(tiny.random_tokens(p), tiny.random_tokens(t)) for p, t in [(4, 12), (9, 7)]]


def collate(rows, fill=0):
    prompts, targets = zip(*rows, strict=True)
    return tiny.padded("prompt", list(prompts), fill) | tiny.padded("tokens", list(targets), fill)


def test_overfits_one_batch_and_then_completes_it(nar, rows):
    batch = collate(rows)
    assert tiny.fit(nar, batch, steps=150)[1]["loss"] < 0.02
    completed = nar.eval().complete(**batch | {"tokens": batch["tokens"][..., :1]})
    for found, (_, tokens) in zip(completed, rows, strict=True):
        assert torch.equal(found[: len(tokens)], tokens)


def test_padding_and_batch_mates_change_nothing(nar, rows):
    for block in nar.blocks:
        for found, row in zip(block(**collate(rows, fill=3)), rows, strict=True):
            torch.testing.assert_close(found[: len(row[1])], block(**collate([row]))[0])


@pytest.mark.parametrize(
    ("block", "name", "seen"),
    [
        (0, "prompt", [True, True, False]),
        (0, "tokens", [True, False, False]),
        (1, "prompt", [True, True, True]),
        (1, "tokens", [True, True, False]),
    ],
)
def test_each_block_sees_the_papers_layers_and_no_other(nar, rows, block, name, seen):
    batch, block = collate(rows[:1]), nar.blocks[block]
    for layer, expected in enumerate(seen):
        changed = batch[name].clone()
        changed[..., layer] = (changed[..., layer] + 1) % 16
        assert torch.equal(block(**batch | {name: changed}), block(**batch)) != expected


def test_the_streams_are_coupled(nar, rows):
    batch = collate(rows[:1])
    changed = batch["tokens"].clone()
    changed[:, -1, 0, 0] = (changed[:, -1, 0, 0] + 1) % 16
    before, after = nar.blocks[0](**batch), nar.blocks[0](**batch | {"tokens": changed})
    assert not torch.equal(before[0, 0, 1], after[0, 0, 1])


def test_an_unsure_nar_adds_the_codes_that_change_least(nar, rows):
    for parameter in (p for block in nar.blocks for p in block.heads.parameters()):
        parameter.data.zero_()
    codes = torch.linspace(-7.5, 7.5, 16).view(1, 1, 16, 1).expand(2, 3, 16, 1)
    batch = collate(rows)
    completed = nar.complete(**batch | {"tokens": batch["tokens"][..., :1]}, codes=codes)
    assert torch.equal(completed[..., 0], batch["tokens"][..., 0])
    assert codes[0, 0, completed[..., 1:], 0].sum(-1).abs().max() == 0
