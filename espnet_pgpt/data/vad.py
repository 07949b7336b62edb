"""Voice activity detection, by Silero VAD."""

import functools
from importlib.metadata import distribution

import numpy as np
import onnxruntime

from espnet_pgpt.data.audio import Samples, resample

FS, CHUNK, CONTEXT = 16000, 512, 64
"""The network's rate, its samples a step, and how many earlier ones it sees with them."""

WEIGHTS = "silero_vad/data/silero_vad_16k_sequence.onnx"
LEVEL = 0.05
THRESHOLD, LEAST_CHUNKS = 0.9, 2
"""The start of a tone gets above the usual threshold of 0.5."""


@functools.cache
def network() -> onnxruntime.InferenceSession:
    # Importing the package would set torch to one thread, so only its weights are read.
    weights = distribution("silero-vad").locate_file(WEIGHTS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])


class Detector:
    """Hears one recording, a block after another."""

    def __init__(self) -> None:
        self.context = np.zeros(CONTEXT, np.float32)
        self.state = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}

    def __call__(self, samples: Samples) -> Samples:
        """Return the probability of speech in each `CHUNK` of a block at `FS`, at any level."""
        scaled = (samples * (LEVEL / max(float(samples.std()), 1e-6))).astype(np.float32)
        padded = np.concatenate([self.context, np.pad(scaled, (0, -len(scaled) % CHUNK))])
        chunks = np.lib.stride_tricks.sliding_window_view(padded, CONTEXT + CHUNK)[::CHUNK]
        inputs = {"input": np.ascontiguousarray(chunks), **self.state}
        probs, *state = network().run(["speech_probs", "hn", "cn"], inputs)
        self.context, self.state = padded[-CONTEXT:], dict(zip("hc", state, strict=True))
        return probs.ravel()


def holds_speech(samples: Samples, fs: int) -> bool:
    """Tell speech, also in noise, from a tone, hiss or music."""
    return bool((Detector()(resample(samples, fs, FS)) > THRESHOLD).sum() >= LEAST_CHUNKS)
