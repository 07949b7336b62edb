import pytest
import torch
from simulated_cuda import SimulatedCuda


@pytest.fixture
def simulated():
    with SimulatedCuda().present() as device:
        yield device
    torch.backends.cuda.enable_cudnn_sdp(True)


@pytest.fixture(params=["simulated", pytest.param("real", marks=pytest.mark.cuda)])
def gpu(request):
    """Run the test on the simulated device, which is returned, and again on a real one."""
    return request.getfixturevalue("simulated") if request.param == "simulated" else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
