import functools

import pytest
import torch
from torch import nn

from espnet_pgpt.utils.channels_last import ChannelsLast


@pytest.mark.parametrize(
    ("module", "shape"),
    [
        (nn.Linear(512, 512), (2, 70, 512)),
        (nn.Linear(512, 512), (3, 512)),
        (nn.Conv1d(4, 6, 5, stride=2, padding=6, dilation=3, groups=2), (2, 4, 30)),
        (nn.Conv1d(4, 4, 5, padding="same"), (2, 4, 30)),
        (functools.partial(torch.conv1d, weight=torch.ones(1, 1, 3), stride=2), (1, 1, 9)),
        (nn.ConvTranspose1d(4, 2, 10, 5, padding=3, output_padding=1), (2, 4, 30)),
    ],
)
def test_the_layout_changes_no_result(module, shape):
    x = torch.randn(shape)
    with ChannelsLast():
        found = module(x)
    torch.testing.assert_close(found, module(x))
