import numpy as np

from espnet_pgpt import ParallelGPT
from espnet_pgpt.frontend.deferred import Deferred


def test_deferred_frontends_give_the_same_tokens(model, pack, reference, monkeypatch):
    monkeypatch.setattr("espnet_pgpt.synthesis.loading.is_downloaded", lambda _: True)
    deferred = ParallelGPT.from_pretrained(pack, "cpu")
    for role, frontend in model.synthesizer.extractor.frontends.items():
        found = deferred.synthesizer.extractor.frontends[role]
        assert isinstance(found, Deferred)
        assert (found.size, found.group, found.frontend) == (frontend.size, frontend.group, None)
    np.testing.assert_array_equal(deferred.encode(reference), model.encode(reference))
