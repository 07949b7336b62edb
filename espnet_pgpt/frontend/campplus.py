"""CAM++, the speaker encoder's teacher."""

import onnxruntime
import torch
from torch import Tensor
from torch.nn.functional import pad
from torchaudio.compliance.kaldi import fbank

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.weights import find_weights

BINS = 80
WINDOW_SAMPLES = 400


def filterbank(speech: Tensor, window: str = "hamming") -> Tensor:
    """Return Kaldi's, `(frames, BINS)`, less its mean."""
    speech = pad(speech, (0, max(0, WINDOW_SAMPLES - len(speech))))
    bank = fbank(speech[None] * 2**15, num_mel_bins=BINS, window_type=window)
    return bank - bank.mean(0)


class CamPlusPlus(Frontend):
    """One embedding `(1, size)` an utterance, from an ONNX export.

    WeSpeaker's export needs the `hamming` window; 3D-Speaker's and CosyVoice's `povey`.
    """

    def __init__(
        self,
        weights: str,
        filename: str | None = None,
        sha256: str | None = None,
        window: str = "hamming",
    ) -> None:
        super().__init__()
        path = find_weights(weights, filename, sha256)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        try:
            self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{path} is not an ONNX model: {error}") from error
        inputs, output = self.session.get_inputs(), self.session.get_outputs()[0]
        if len(inputs) != 1 or inputs[0].shape[2:] != [BINS] or len(output.shape) != 2:
            raise InputError(f"{path} is not CAM++: it must map (batch, time, 80) to a vector.")
        self.input_name, self.window = inputs[0].name, window
        self.size = self(torch.zeros(16000)).shape[-1]

    def forward(self, speech: Tensor) -> Tensor:
        bank = filterbank(speech, self.window)[None].cpu().numpy()
        embedding = self.session.run(None, {self.input_name: bank})[0]
        return torch.from_numpy(embedding).to(speech.device)
