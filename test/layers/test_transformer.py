import pytest
import torch

from espnet_pgpt.layers.transformer import attend


@pytest.mark.parametrize("causal", [False, True])
def test_attention_for_training_in_bfloat16_equals_the_fused_kernel(causal):
    parts = torch.randn(3, 2, 2, 9, 8).bfloat16()
    mask = None if causal else (torch.arange(9) < torch.tensor([[9], [4]]))[:, None, None]
    fused = attend(*parts.float(), mask, causal)
    plain = attend(*parts.requires_grad_(), mask, causal)
    torch.testing.assert_close(plain.float(), fused, atol=0.03, rtol=0)
