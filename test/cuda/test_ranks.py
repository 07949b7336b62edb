"""Two processes that share a batch unevenly learn what one learns from all of it."""

import pytest
import tiny
import torch
from torch import distributed

from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.tasks.tokenizer import TokenizerTask
from espnet_pgpt.tokenizer import augment
from espnet_pgpt.tokenizer.phonetics import FLAT_STEPS, PhoneticLosses
from espnet_pgpt.tokenizer.speaker import MAX_CLASSES, SpeakerLosses
from espnet_pgpt.tokenizer.standardizer import Standardizer

ROWS = 5
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork")


def aligner_counts(own):
    texts = [torch.tensor([0, *torch.randint(2, 9, (3 + row,)), 0]) for row in range(ROWS)]
    tokens, mask = torch.randint(16, (ROWS, 30)), torch.ones(ROWS, 30).tril(24).bool()
    losses = PhoneticLosses(4, 9, 16, 16, 2)
    for step in range(FLAT_STEPS - 2, FLAT_STEPS + 2):
        losses.align(texts[own], tokens[own], mask[own], step)
    return losses.counts


def speaker_gradient(own):
    """ESPnet weighs each rank's loss by its rows, and DDP adds up the gradients."""
    encoder, losses = torch.nn.Linear(6, 4), SpeakerLosses(4, MAX_CLASSES + 1, None)
    prompts, utterances = encoder(torch.randn(2, ROWS, 6)[:, own])
    loss = losses.contrast(prompts, utterances, torch.tensor([0, 0, 1, 2, 1])[own])
    (loss * len(prompts) / ROWS).backward()
    if distributed.is_initialized():
        distributed.all_reduce(encoder.weight.grad)
    return encoder.weight.grad


def standardized(own):
    standardizer = Standardizer(3)
    standardizer.observe(torch.randn(ROWS, 3)[own])
    return standardizer(torch.ones(3))


def learn_in_rank(rank, learn, folder):
    distributed.init_process_group("gloo", f"file://{folder}/meeting", world_size=2, rank=rank)
    torch.manual_seed(0)
    torch.save(learn(slice(rank, None, 2)), folder / str(rank))


@pytest.mark.parametrize("learn", [aligner_counts, speaker_gradient, standardized])
def test_two_ranks_learn_what_one_does(learn, tmp_path):
    alone = learn(slice(None))
    assert alone.any()
    torch.multiprocessing.start_processes(learn_in_rank, (learn, tmp_path), 2, start_method="fork")
    for rank in "01":
        torch.testing.assert_close(torch.load(tmp_path / rank), alone)


@pytest.mark.parametrize("rows", [1, ROWS])
def test_a_rank_has_babble_however_few_its_rows(rows, monkeypatch):
    monkeypatch.setattr(augment, "BABBLE_SHARE", 1.0)
    power, mask = torch.zeros(rows, 50, 16), torch.ones(rows, 50, 1, dtype=torch.bool)
    power[..., 3] = 1
    added = augment.noise(power, mask, MelSpectrogram(**tiny.MEL))
    assert torch.equal(added > 0, power > 0)  # other noise fills every band


def test_a_replica_runs_its_own_streams_and_projectors(pack):
    """As `DataParallel` makes one: a shallow copy, whose children it then replaces."""
    model = TokenizerTask.load(pack.parent / "tokenizer/latest.pth")
    replicas = {module: module._replicate_for_data_parallel() for module in model.modules()}
    for module, replica in replicas.items():
        replica._modules.update({name: replicas[own] for name, own in module.named_children()})
    streams = [*replicas[model].streams.values()]
    parts = {*streams, *(own for stream in streams for own in stream.projectors.values())}
    assert len(parts) == 4
    assert parts <= {*replicas.values()}
