"""Sizes at which every model takes a step in milliseconds, and inputs for them."""

import copy
from pathlib import Path

import numpy as np
import torch
import yaml

from espnet_pgpt.data.audio import resample

ROOT = Path(__file__).parents[1]
TEMPLATE = ROOT / "egs2/TEMPLATE/pgpt1"

MEL = {"fs": 16000, "n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 16}
SHAPE = {"streams": 2, "rvq_layers": 3, "codebook_size": 16}
TRANSFORMER = {"width": 32, "layers": 2, "heads": 2, "prompt_frames": 10, "dropout": 0.0}
SCALE_DISCRIMINATOR = {"channels": 16, "max_downsample_channels": 16, "max_groups": 4}
MODELS = {
    "tokenizer": {
        "stream": {"width": 32, "code_size": 8, "codebook_size": 16},
        "speaker_encoder": {"channels": 16, "size": 32, "window_frames": 12},
        "flow": {"width": 48, "regression_blocks": 1, "flow_blocks": 1},
        "crop_frames": 24,
    },
    "vocoder": {
        "generator": {
            "channels": 32,
            "upsample_scales": [5, 4, 8],
            "resblock_kernel_sizes": [3],
            "resblock_dilations": [[1]],
        },
        "discriminator": {
            "scales": 1,
            "scale_discriminator_params": SCALE_DISCRIMINATOR,
            "periods": [2],
            "period_discriminator_params": {"channels": 4, "max_downsample_channels": 8},
        },
    },
    "ar": TRANSFORMER,
    "nar": TRANSFORMER,
}
ATTENTION = {"layers": 1, "heads": 2}
DECODER = {
    "timbre": {"width": 16, "blocks": 1, "feature_size": 8},
    "denoiser": {"width": 16, "blocks": 1},
    "postnet": {"widths": [8, 8], "discriminator_widths": [8, 8], "flow_steps": 1},
}
SCHEDULE = {"max_epoch": 1, "num_iters_per_epoch": 2, "batch_size": 4, "batch_bins": 600}


def read(path):
    return yaml.safe_load(Path(path).read_text())


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(content))
    return path


def shrink(config, model):
    """Return one of the template's training configs with only its sizes and steps changed."""
    content = read(TEMPLATE / "conf" / config) | SCHEDULE | {"num_workers": 0}
    content |= {"use_tensorboard": False}
    conf = content["model_conf"]
    conf.pop("stream_steps", None)  # so that the decoder trains in so few steps
    conf |= copy.deepcopy(MODELS[model] | {k: v for k, v in DECODER.items() if k in conf})
    return content


def sound(samples, seed=0, fs=16000):
    """A buzz whose pitch and loudness wander, in a little noise."""
    random, time = np.random.default_rng(seed), np.arange(samples) / fs
    phase = 2 * np.pi * np.cumsum(random.uniform(100, 220) * (1 + 0.2 * np.sin(5 * time))) / fs
    buzz = sum(np.sin(k * phase) / k for k in range(1, 9)) * (1.2 + np.sin(9 * time + seed))
    return (0.1 * buzz + 0.01 * random.standard_normal(samples)).astype(np.float32)


def narrow(speech):
    """Return a `Speech`'s samples at 16 kHz, for the F0 tracker and for Whisper."""
    return torch.from_numpy(resample(speech.samples, speech.fs, 16000))


def padded(name, rows, fill=0):
    """Return `name` and `name_lengths`, as ESPnet's collate function does."""
    batch = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=fill)
    return {name: batch, f"{name}_lengths": torch.tensor([len(row) for row in rows])}


def random_tokens(frames, codebook_size=16, f0=False):
    tokens = torch.randint(codebook_size, (frames, 2 + f0, 3))
    tokens[:, 2:] = tokens[:, 2:, :1].clone()
    return tokens


def fit(model, batch, steps, lr=0.01):
    """Train on one batch, and return the figures of the first step and of the last."""
    optimizer = torch.optim.Adam(model.parameters(), lr)
    history = []
    for _ in range(steps):
        loss, stats, _ = model.train()(**batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        history.append({name: value.item() for name, value in stats.items()})
    return history[0], history[-1]
