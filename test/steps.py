"""Steps of each model under its own trainer, on made-up batches."""

from contextlib import suppress
from unittest.mock import patch

import tiny
import torch
from espnet2.iterators.abs_iter_factory import AbsIterFactory
from espnet2.train.distributed_utils import DistributedOption

from espnet_pgpt.constants import FRAME_RATE, PAUSE
from espnet_pgpt.data.tokens import describe_tokens
from espnet_pgpt.tasks.ar import ARTask
from espnet_pgpt.tasks.baseline import BaselineTask
from espnet_pgpt.tasks.nar import NARTask
from espnet_pgpt.tasks.tokenizer import TokenizerTask
from espnet_pgpt.tasks.vocoder import VocoderTask
from espnet_pgpt.text.encoder import PHONEMES

TASKS = {"tokenizer": TokenizerTask, "vocoder": VocoderTask, "ar": ARTask, "nar": NARTask}
TASKS |= {"baseline": BaselineTask}
SPEAKERS, FRAMES_A_SYMBOL = 2400, 4
F0 = tiny.read(tiny.TEMPLATE / "conf/train_tokenizer.yaml")["model_conf"].get("f0", False)


class Enough(Exception):
    """Ends training before it writes a checkpoint."""


class Repeated(AbsIterFactory):
    def __init__(self, batch, steps, between):
        self.batch, self.steps, self.between = batch, steps, between

    def build_iter(self, epoch, shuffle=None):
        for _ in range(self.steps):
            self.between()
            yield [], dict(self.batch)
        self.between()
        raise Enough


class Training:
    def __init__(self, name, config, features, codebook_size, folder):
        self.name, self.task, self.fs = name, TASKS[name], features["mel"]["fs"]
        path = tiny.write(folder / "config.yaml", config | {"use_tensorboard": False})
        self.args = args = self.task.get_parser().parse_args(["--config", str(path)])
        args.features, args.speakers, args.output_dir = features, SPEAKERS, folder
        args.tokens = describe_tokens(tiny.SHAPE | {"codebook_size": codebook_size, "f0": F0}, "")
        args.text = {"symbols": PHONEMES, "languages": ["en"], "bpemodel": None}
        args.mel_epochs = 0
        self.model = getattr(self.task, "build_without_data", self.task.build_model)(args)

    def default_rows(self, seconds):
        if self.args.batch_type != "length":
            return self.args.batch_size
        frames = seconds * FRAME_RATE
        return self.args.batch_bins // (frames + frames // FRAMES_A_SYMBOL * (self.name == "ar"))

    def example(self, seconds):
        """Return what the loader would, with the frozen models' features from a cache."""
        frames, speech = seconds * FRAME_RATE, tiny.sound(seconds * self.fs, fs=self.fs)
        text = torch.randint(2, 40, (frames // FRAMES_A_SYMBOL,))
        text[[0, -1]] = PAUSE
        said = {"text": text, "durations": (torch.arange(frames) % len(text)).bincount()}
        if self.name == "vocoder":
            segment = self.task.build_preprocess_fn(self.args, True)("key", {"speech": speech})
            return {name: torch.from_numpy(value) for name, value in segment.items()}
        if self.name == "tokenizer":
            features = self.model.extractor(torch.from_numpy(speech))
            return features | {"text": text, "speaker_id": torch.tensor([1])}
        if self.name == "baseline":
            prosody = {name: torch.randn(len(text), 1) for name in ("pitch", "energy")}
            heard = {"speech": torch.from_numpy(speech), "spembs": torch.ones(1)}
            return said | prosody | heard | {"text": text[1:]}  # it appends a symbol itself
        tokens = tiny.random_tokens(frames, self.args.tokens["shape"]["codebook_size"], F0)
        return said | {"tokens": tokens, "prompt": tokens[: self.model.prompt_frames]}

    def batch(self, rows, seconds):
        batch = {}
        for name, value in self.example(seconds).items():
            own = [value * (1 + 0.1 * torch.randn(value.shape)) for _ in range(rows)]
            batch |= tiny.padded(name, own if value.is_floating_point() else [value] * rows)
        return batch

    def run(self, batch, steps, device, between=lambda: None):
        """Train in the recipe's precision for that device. `between` is called around each step."""
        self.args.ngpu = int(device == "cuda")
        self.args.use_amp = device == "cuda" and self.name != "vocoder"
        optimizers = self.task.build_optimizers(self.args, self.model.to(device))
        batches = Repeated(batch, steps, between)
        with suppress(Enough), patch("espnet_pgpt.tasks.trainer.require_space"):
            self.task.trainer.run(
                model=self.model,
                optimizers=optimizers,
                schedulers=[None] * len(optimizers),
                train_iter_factory=batches,
                valid_iter_factory=batches,
                plot_attention_iter_factory=None,
                trainer_options=self.task.trainer.build_options(self.args),
                distributed_option=DistributedOption(),
            )
