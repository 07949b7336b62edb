"""Voice activity detection, by Silero VAD."""

import itertools
from importlib.metadata import distribution

import numpy as np
import onnxruntime

from espnet_pgpt.data.audio import Samples, resample

FS, CHUNK, CONTEXT = 16000, 512, 64
"""The network's rate, its samples a step, and how many earlier ones it sees with them."""

LEVEL = 0.05
THRESHOLD, LEAST_CHUNKS = 0.9, 2
"""The start of a tone gets above the usual threshold of 0.5."""


def holds_speech(samples: Samples, fs: int) -> bool:
    """Tell speech, also in noise, from a tone, hiss or music."""
    # Importing the package would set torch to one thread, so only its weights are read.
    weights = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
    scaled = resample(samples * (LEVEL / samples.std()), fs, FS).astype(np.float32)
    padded, state = np.pad(scaled, (CONTEXT, CHUNK)), np.zeros((2, 1, 128), np.float32)

    def is_speech(start: int) -> bool:
        nonlocal state
        chunk = padded[None, start : start + CONTEXT + CHUNK]
        probability, state = session.run(None, {"input": chunk, "state": state, "sr": np.array(FS)})
        return bool(probability.item() > THRESHOLD)

    spoken = filter(is_speech, range(0, len(scaled), CHUNK))
    return len(list(itertools.islice(spoken, LEAST_CHUNKS))) == LEAST_CHUNKS
