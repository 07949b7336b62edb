"""A step of every trainer on a GPU: its result, its launches and syncs, its time and memory."""

import copy

import numpy as np
import pytest
import tiny
import torch
from steps import Training
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.overrides import TorchFunctionMode

from espnet_pgpt.bench.paper_size import write_frontends
from espnet_pgpt.bench.task import now
from espnet_pgpt.tasks.optim.scaled_adam import ScaledAdam
from espnet_pgpt.tokenizer.phonetics import LISTENING_STEPS

BUDGETS = {
    "tokenizer, streams learning": (4300, 135),
    "tokenizer": (5200, 70),
    "vocoder": (3500, 25),
    "ar": (1600, 50),
    "nar": (800, 50),
}
"""The most launches and syncs in a step at the paper's depth. docs/gpus.md has the counts."""

NARROW = {"width": 32, "heads": 2, "channels": 32, "size": 32, "code_size": 8, "codebook_size": 16}


class DrawingOnTheCpu(TorchFunctionMode):
    """Gives every device the same noise."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function in (torch.rand_like, torch.randn_like):
            return function(torch.empty(args[0].shape)).to(args[0])
        if function in (torch.rand, torch.randn, torch.randint, torch.randperm):
            device = kwargs.pop("device", None) or "cpu"
            return function(*args, **kwargs).to(device)
        return function(*args, **kwargs)


def start(phase, config, features, codebook_size, folder):
    training = Training(phase.partition(",")[0], config, features, codebook_size, folder)
    if training.name == "tokenizer":
        training.model.steps.fill_(LISTENING_STEPS)
    return training


def reach(phase, training, batch, device):
    """Take the first step, which fills the codebooks, and go on to the phase."""
    training.run(batch, 1, device)
    if phase == "tokenizer":
        training.model.steps.fill_(10**6)


def config_of(phase):
    return tiny.read(tiny.TEMPLATE / f"conf/train_{phase.partition(',')[0]}.yaml")


def narrowed(conf):
    """Keep every layer, and so every launch."""
    inner = {key: narrowed(value) for key, value in conf.items() if isinstance(value, dict)}
    return conf | inner | {key: size for key, size in NARROW.items() if key in conf}


def narrow_config(phase):
    config = config_of(phase) | {"batch_size": 6, "batch_bins": 300}
    conf = config["model_conf"] = narrowed(config["model_conf"])
    if "dropout" in conf:
        conf["dropout"] = 0.0  # which draws inside its kernel
    if "postnet" in conf:
        conf["postnet"] |= {"widths": [8] * 4, "discriminator_widths": [8] * 4}
        conf["flow"]["width"] = 48
    if "generator" in conf:
        conf["generator"]["upsample_scales"] = [5, 4, 4, 2]
        sizes = tiny.MODELS["vocoder"]["discriminator"]
        conf["discriminator"] = {key: sizes[key] for key in sizes if key.endswith("params")}
        config["segment_frames"] = 4
    return config


def gradient_of_a_step(training, batch, device):
    parts = []

    def keep(optimizer, *_):
        for group in optimizer.param_groups:
            parts.extend(p.grad.flatten().cpu() for p in group["params"] if p.grad is not None)

    with register_optimizer_step_pre_hook(keep), DrawingOnTheCpu():
        training.run(batch, 1, device)
    return torch.cat(parts)


@pytest.mark.parametrize("phase", BUDGETS)
def test_a_step_on_a_gpu_has_the_cpus_gradient(gpu, phase, features, tmp_path):
    training = start(phase, narrow_config(phase), features, 16, tmp_path)
    reach(phase, training, batch := training.batch(6, 1), "cpu")
    weights = copy.deepcopy(training.model.state_dict())
    expected = gradient_of_a_step(training, batch, "cpu")
    training.model.load_state_dict(weights)
    found = gradient_of_a_step(training, batch, "cuda")
    assert (found - expected).norm() < 0.1 * expected.norm()


@pytest.mark.parametrize("phase", BUDGETS)
def test_a_step_keeps_to_its_launches_and_syncs(simulated, phase, features, tmp_path):
    """With `-s`, it prints the lines that cause most."""
    training, counts = start(phase, narrow_config(phase), features, 16, tmp_path), []
    reach(phase, training, batch := training.batch(16, 1), "cuda")

    def count():
        counts.append((simulated.launches.copy(), simulated.syncs.copy()))

    training.run(batch, 2, "cuda", count)
    launches, syncs = (after - before for before, after in zip(*counts[-2:], strict=True))
    print(f"\n{phase}: {launches.total()} launches, {syncs.total()} syncs")
    print(launches.most_common(12), syncs.most_common(40), sep="\n")
    assert launches.total() <= BUDGETS[phase][0]
    assert syncs.total() <= BUDGETS[phase][1]


@pytest.fixture(scope="module")
def paper_features(features, tmp_path_factory):
    """Random frontends of the true sizes."""
    paper = tiny.read(tiny.TEMPLATE / "conf/features.yaml")
    write_frontends(paper, tmp_path_factory.mktemp("paper"))
    return paper | {"teacher": features["teacher"]}


def measure(phase, training, steps, usual_seconds, longest_seconds):
    batch, times = training.batch(training.default_rows(usual_seconds), usual_seconds), []
    reach(phase, training, batch, "cuda")
    training.run(batch, steps, "cuda", lambda: times.append(now(torch.device("cuda"))))
    torch.cuda.reset_peak_memory_stats()
    training.run(training.batch(training.default_rows(longest_seconds), longest_seconds), 2, "cuda")
    assert all(weight.isfinite().all() for weight in training.model.parameters())
    step, memory = np.median(np.diff(times)), torch.cuda.max_memory_allocated() / 2**30
    hours = f"{step * 100_000 / 3600:.1f} GPU hours for 100,000"
    return f"\n{phase}: {1000 * step:.0f} ms a step, {hours}, at most {memory:.1f} GiB"


@pytest.mark.cuda
@pytest.mark.parametrize("phase", BUDGETS)
def test_the_papers_size_fits_at_the_default_batch(phase, paper_features, tmp_path, capsys):
    training = start(phase, config_of(phase), paper_features, 1024, tmp_path)
    with capsys.disabled():
        print(measure(phase, training, steps=30, usual_seconds=6, longest_seconds=40))


def test_that_measurement_runs(simulated, features, tmp_path):
    training = start("nar", narrow_config("nar"), features, 16, tmp_path)
    assert "ms a step" in measure("nar", training, steps=2, usual_seconds=1, longest_seconds=2)


def test_the_baseline_takes_a_step(gpu, features, tmp_path):
    config = tiny.read(tiny.ROOT / "egs2/librispeech/pgpt1/conf/train_baseline.yaml")
    training = Training("baseline", config, features, 16, tmp_path)
    assert gradient_of_a_step(training, training.batch(2, 1), "cuda").norm() > 0


@pytest.mark.parametrize(
    ("capability", "dtype"), [((7, 5), torch.float32), ((8, 0), torch.bfloat16)]
)
def test_only_a_gpu_that_has_bfloat16_trains_in_it(
    simulated, capability, dtype, features, tmp_path
):
    training, seen = start("nar", narrow_config("nar"), features, 16, tmp_path), set()
    for layer in (m for m in training.model.modules() if isinstance(m, torch.nn.Linear)):
        layer.register_forward_hook(lambda _, __, output: seen.add(output.dtype))
    simulated.capability = capability
    training.run(training.batch(2, 1), 1, "cuda")
    assert seen == {dtype}
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_scaled_adam_waits_for_the_gpu_once_however_large_the_tensors(simulated):
    parameters = [torch.ones(2**18, device="cuda", requires_grad=True) for _ in range(4)]
    sum(parameters).sum().backward()
    ScaledAdam(parameters).step()
    assert simulated.syncs.total() == 1
