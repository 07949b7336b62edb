"""A residual acoustic stream, and the F0 as a column of the tokens."""

import pytest
import tiny
import torch
from torch.nn.functional import one_hot

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.frontend.f0 import token_octaves
from espnet_pgpt.tokenizer.stream import Stream
from espnet_pgpt.tokenizer.training import TrainableTokenizer
from espnet_pgpt.vocoder.source_filter import pulse_train

FEATURES = {"semantic": {"type": "filterbank"}, "acoustic": {"type": "patches"}}


@pytest.fixture(scope="module")
def tokenizer():
    torch.manual_seed(0)
    extractor = FeatureExtractor(tiny.MEL, **FEATURES, f0={"type": "swiftf0"})
    model = TrainableTokenizer(extractor, residual=True, f0=True, **tiny.MODELS["tokenizer"])
    speech = [torch.from_numpy(tiny.sound(n, seed=n)) for n in (9000, 7000)]
    tiny.fit(model, tiny.padded("speech", speech) | tiny.padded("prompt_speech", speech), 3)
    return model.eval()


def told(tokens, labels):
    """Return how often the commonest label of a frame's token is its own."""
    counts = one_hot(tokens.flatten()).T.float() @ one_hot(labels.flatten()).float()
    return float(counts.amax(1).sum() / counts.sum())


@pytest.mark.parametrize("residual", [False, True])
def test_a_residual_stream_holds_what_the_given_one_does_not(residual):
    frontend, (words, manners) = Frontend(), torch.randn(2, 4, 12)
    frontend.size, mask = 12, torch.ones(4, 200, dtype=torch.bool)
    stream = Stream({"acoustic": frontend}, 16, 4, 1, 6, given_size=4 * residual)
    optimizer = torch.optim.Adam(stream.parameters(), 0.02)
    for _ in range(200):
        word, manner = torch.randint(4, (2, *mask.shape))
        features = {"acoustic": 2 * words[word] + manners[manner]}
        result = stream(features, mask, one_hot(word).float() if residual else None)
        optimizer.zero_grad()
        result.loss.backward()
        optimizer.step()
    kept, left = (manner, word) if residual else (word, manner)
    assert told(result.tokens, kept) > 0.8
    assert told(result.tokens, left) < 0.5


def test_padding_and_a_constant_colour_change_no_residual_token(tokenizer):
    features = tokenizer.extractor(torch.from_numpy(tiny.sound(9000)))
    tokens = tokenizer.tokenize(features)
    batch = {k: torch.cat([v, 7 * torch.ones_like(v)])[None] for k, v in features.items()}
    batch["acoustic"] += 3
    assert torch.equal(tokenizer.encode(batch, torch.tensor([len(tokens)]))[0], tokens)


def test_the_f0_column_holds_the_contour_in_every_layer_and_not_the_register(tokenizer):
    octaves = 0.4 * torch.linspace(-1, 1, 16000)
    for register in (110, 210):
        tokens = tokenizer.tokenize(tokenizer.extractor(pulse_train(register * 2**octaves, 16000)))
        assert tokens.shape == (50, 3, 3)
        assert (tokens[:, 2] == tokens[:, 2, :1]).all()
        assert (token_octaves(16)[tokens[:, 2, 0]] - octaves[::320]).abs().max() < 0.14


def test_without_its_residual_the_decoder_reads_the_semantic_stream_alone(tokenizer):
    tokens = tiny.random_tokens(9, f0=True)[None]
    other = tokens.index_fill(2, torch.tensor([1]), 5)
    rest = torch.tensor([9]), torch.zeros(1, 32), torch.full((1, 9), 120.0), None
    for weight in (0.0, 1.0):
        one, two = (tokenizer.conditions(own, *rest, weight).streams for own in (tokens, other))
        assert torch.equal(one, two) == (weight == 0)
        assert one[..., :32].all()


def test_the_f0_needs_its_frontend():
    with pytest.raises(InputError, match="reads `f0`"):
        TrainableTokenizer(FeatureExtractor(tiny.MEL, **FEATURES), f0=True)
