"""A pack as an ESPnet `AbsTTS`, for stock `Text2Speech`."""

from collections.abc import Mapping
from typing import Any, NoReturn

import sentencepiece
import torch
from espnet2.tts.abs_tts import AbsTTS
from torch import Tensor

from espnet_pgpt.constants import check_format
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.synthesizer import Synthesizer


def refuse_partial_load(module: torch.nn.Module, keys: Any) -> None:
    """ESPnet loads non-strictly, which would leave weights random without a word."""
    if keys.missing_keys:
        raise InputError(f"The model file lacks weights, such as {keys.missing_keys[0]}.")


class ParallelGPTTTS(Synthesizer, AbsTTS):
    """Takes the reference waveform as `speech`, and makes waveforms itself."""

    use_gst = True  # makes ESPnet pass `speech` on
    require_vocoder = False
    spks = langs = spk_embed_dim = None

    def __init__(
        self, idim: int, odim: int, pgpt_format: int, carrier: str, synthesizer: Mapping[str, Any]
    ) -> None:
        check_format(pgpt_format, "The pack")
        super().__init__(**synthesizer)
        self.carrier = sentencepiece.SentencePieceProcessor(carrier)
        self.register_load_state_dict_post_hook(refuse_partial_load)

    def forward(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("Each part of Parallel GPT is trained by its own task.")

    def inference(
        self,
        text: Tensor,
        feats: Tensor,
        use_teacher_forcing: bool = False,
        speech_fs: int | None = None,
        seed: int | None = None,
        **decoding: Any,
    ) -> dict[str, Tensor]:
        """`feats` is the reference, at `speech_fs` or else at `fs`.

        Without a `seed`, one is drawn from torch's generator, which ESPnet's options seed.
        """
        if use_teacher_forcing:
            raise InputError("Parallel GPT has no teacher forcing at inference.")
        if self.precision is None and self.ar.start.dtype == torch.float32:
            self.set_precision()
        reference = feats.float().cpu().numpy(), speech_fs or self.fs
        seed = int(torch.randint(2**31, ())) if seed is None else seed
        speech = ParallelGPT(self).say(
            self.carrier.decode(text.tolist()), reference, seed, **decoding
        )
        return {"wav": torch.from_numpy(speech.samples).to(feats.device)}
