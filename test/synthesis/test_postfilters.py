import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.synthesis.postfilters import NEPER, gate, match


def formant(band):
    return 2 * (-((torch.arange(100) - band) / 4).square()).exp()


def test_the_gate_lowers_the_references_noise_and_leaves_its_speech():
    mel = torch.tensor([[-9.0, -7.0]] * 3 + [[-1.0, -7.0]] * 7)
    lowered = (mel - gate(mel, mel, 10)) * NEPER
    assert lowered[0].tolist() == pytest.approx([10, 10], abs=1)
    assert lowered[-1].tolist() == pytest.approx([0, 9.2], abs=0.1)


def test_each_sound_gets_its_own_upper_formant_from_the_reference_and_keeps_its_lower():
    reference = torch.stack([formant(10) + formant(88), formant(25) + formant(76)]).repeat(8, 1)
    found = match(torch.stack([formant(12), formant(23)]) + formant(82), reference, 1.0)
    assert found[:, :50].argmax(1).tolist() == [12, 23]
    assert (50 + found[:, 50:].argmax(1)).tolist() == pytest.approx([88, 76], abs=1)


@given(st.integers(1, 40), st.integers(1, 30), st.sampled_from([8, 80]), st.integers(0, 99))
def test_a_step_is_matched_alike_in_any_chunk(steps, heard, bands, seed):
    drawn = torch.randn(steps + heard, bands, generator=torch.Generator().manual_seed(seed))
    mel, reference = drawn.double().split([steps, heard])
    chunks = [match(chunk, reference, 1.0) for chunk in mel.split(7)]
    torch.testing.assert_close(torch.cat(chunks), match(mel, reference, 1.0))
