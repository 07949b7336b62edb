import weakref

import numpy as np
import pytest

from espnet_pgpt import ParallelGPT
from espnet_pgpt.frontend.deferred import Deferred
from espnet_pgpt.layers.transformer import Layer
from espnet_pgpt.synthesis.loading import load
from espnet_pgpt.utils.weights import Reader, fingerprint


def test_deferred_frontends_give_the_same_tokens(model, pack, reference, monkeypatch):
    monkeypatch.setattr("espnet_pgpt.synthesis.loading.is_downloaded", lambda _: True)
    deferred = ParallelGPT.from_pretrained(pack, "cpu")
    for role in ("semantic", "acoustic"):
        frontend = model.synthesizer.extractor.frontends[role]
        found = deferred.synthesizer.extractor.frontends[role]
        assert isinstance(found, Deferred)
        assert (found.size, found.group, found.frontend) == (frontend.size, frontend.group, None)
    np.testing.assert_array_equal(deferred.encode(reference), model.encode(reference))


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8", "int4+bfloat16"])
def test_narrowing_while_reading_gives_what_narrowing_afterwards_does(pack, precision):
    whole = load(pack)
    whole.set_precision(precision)
    assert fingerprint([load(pack, precision)]) == fingerprint([whole])


def test_one_layer_of_an_int8_ar_is_in_float32_at_a_time(pack, monkeypatch):
    read, held, counts = Reader.__call__, weakref.WeakSet(), []

    def counting(self, module):
        read(self, module)
        held.update(layer for layer in module.modules() if isinstance(layer, Layer))
        counts.append(len(held))

    monkeypatch.setattr(Reader, "__call__", counting)
    load(pack, "int8")
    assert max(counts[:-1]) == 1  # the last call reads the other models
