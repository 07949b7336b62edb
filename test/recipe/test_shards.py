from pathlib import Path

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.data.tables import Utterance, read_table
from espnet_pgpt.recipe import shards

UTTERANCES = [Utterance(f"{n:03d}", "s", "", Path()) for n in range(250)]


def work(utterance):
    return {"array": np.full((2, 2, 3), int(utterance.id), np.int16), "note": utterance.id}


def test_a_broken_run_resumes_with_any_number_of_jobs(tmp_path):
    def breaks(utterance):
        return work(utterance) if utterance.id != "150" else 1 / 0

    with pytest.raises(ZeroDivisionError):
        shards.run_job(breaks, UTTERANCES, 250, tmp_path, 1, 1)
    with pytest.raises(InputError, match="unfinished"):
        shards.merge(tmp_path, 250)
    redone = []
    for job in range(1, 6):
        shards.run_job(lambda u: redone.append(u) or work(u), UTTERANCES, 250, tmp_path, job, 5)
    assert redone == UTTERANCES[100:]
    assert shards.merge(tmp_path, 250)["note"] == 250
    assert list(read_table(tmp_path / "note")) == [u.id for u in UTTERANCES]
    arrays = kaldiio.load_scp(str(tmp_path / "array.scp"))
    for utterance in UTTERANCES:
        np.testing.assert_array_equal(arrays[utterance.id], work(utterance)["array"], strict=True)


@given(st.integers(0, 10**8))
def test_shards_cover_any_corpus_and_stay_few(utterances):
    sizes = shards.shard_sizes(Path(), utterances).values()
    assert sum(sizes) == utterances
    assert len(sizes) <= shards.MAX_SHARDS
