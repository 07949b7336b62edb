"""Speaking a list through any stock ESPnet model, with the prompts that ours gets."""

import functools
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from espnet2.bin.tts_inference import Text2Speech
from espnet2.utils.griffin_lim import Spectrogram2Waveform

import espnet_pgpt
from espnet_pgpt.constants import SPACE
from espnet_pgpt.data.audio import Samples, read_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.pack import archive
from espnet_pgpt.scoring.speaker_vectors import load_extractor, usual_extractor
from espnet_pgpt.synthesis.decode import check_outputs, discard_row, is_current, row_stamp, save_row
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.utils.files import read_yaml, write_yaml
from espnet_pgpt.utils.progress import announce, progress
from espnet_pgpt.utils.weights import fingerprint

GRIFFIN_LIM_ITERATIONS = 64
"""ESPnet's default is 8, which would sell a baseline short."""


def relocate(setting: Any, folder: Path) -> Any:
    """Point a packed config's paths at the pack's files."""
    if isinstance(setting, dict):
        return {key: relocate(value, folder) for key, value in setting.items()}
    is_file = isinstance(setting, str) and len(setting) < 250 and (folder / setting).is_file()
    return str(folder / setting) if is_file else setting


@contextmanager
def located(model: str) -> Iterator[dict[str, Any]]:
    """Yield what `Text2Speech.from_pretrained` takes for a checkpoint, a pack or a zoo tag."""
    if model.endswith(".pth"):
        yield {"model_file": model}
    elif not Path(model).exists() and archive.is_hub_name(model):
        yield {"model_tag": model}
    else:
        with archive.opened(model) as folder, tempfile.TemporaryDirectory() as scratch:
            meta, config = read_yaml(folder / archive.META), Path(scratch, "config.yaml")
            write_yaml(
                config, relocate(read_yaml(folder / meta["yaml_files"]["train_config"]), folder)
            )
            yield {"train_config": config, "model_file": folder / meta["files"]["model_file"]}


class Baseline:
    """Gives a `Text2Speech` what it needs of each row."""

    def __init__(self, tts: Text2Speech, spembs: str | None) -> None:
        self.tts, training = tts, vars(tts.train_args)
        if tts.use_sids or tts.use_lids:
            raise InputError("It takes speaker or language ids, so it cannot follow a prompt.")
        if tts.tts.require_vocoder and tts.vocoder is None:
            raise InputError("It makes no waveforms. Give it a `vocoder_tag` or a `vocoder_file`.")
        if isinstance(tts.vocoder, Spectrogram2Waveform):
            tts.vocoder.params["n_iter"] = GRIFFIN_LIM_ITERATIONS
        self.spembs = (spembs or usual_extractor(training)) if tts.use_spembs else None
        if self.spembs:
            announce(f"Speaker vectors by {self.spembs}")
            self.extract = functools.lru_cache(maxsize=64)(load_extractor(self.spembs))
        # A model that was trained on ready phonemes has no front end of its own.
        self.encoder = None
        if training["token_type"] == "phn" and training["g2p"] is None:
            if not set(PHONEMES) <= set(training["token_list"]):
                raise InputError("It has no `g2p`, and its phonemes are not ours.")
            self.encoder = TextEncoder(PHONEMES, ["en", "zh"])

    def __call__(self, row: Row) -> Samples:
        text, given = row.text, {}
        if self.encoder:
            text = " ".join(PHONEMES[index] for index in self.encoder(text) if index != SPACE)
        if self.spembs:
            given["spembs"] = self.extract(row.prompt)
            if (size := len(given["spembs"])) != (wanted := self.tts.tts.spk_embed_dim):
                raise InputError(f"{self.spembs} gives {size} values, and it takes {wanted}.")
        if self.tts.use_speech:
            fs = getattr(self.tts.feats_extract, "fs", self.tts.fs)
            given["speech"] = read_audio(row.prompt, fs)
        return self.tts(text, **given)["wav"].flatten().float().cpu().numpy().clip(-1, 1)


def decode_baseline(
    model: str,
    rows: Sequence[Row],
    directory: Path,
    device: torch.device,
    seed: int,
    spembs: str | None = None,
    **options: Any,
) -> dict[str, str]:
    """Write `<id>.wav` as `decode` does, and return why rows failed.

    `options` are those of `Text2Speech.from_pretrained`, such as `vocoder_tag`.
    """
    check_outputs(rows, directory)
    espnet_pgpt.register()
    failures = {}
    with located(model) as files:
        try:
            fixed = {"device": str(device), "seed": seed, "always_fix_seed": True}
            baseline = Baseline(Text2Speech.from_pretrained(**files | fixed | options), spembs)
        except Exception as error:  # a download, an optional package, or another task's model
            raise InputError(f"{model}: {error}") from error
        parts = baseline.tts.model, baseline.tts.vocoder
        run = fingerprint(p for p in parts if isinstance(p, torch.nn.Module)), seed, options
        with progress(len(rows), "baseline") as bar:
            for row in rows:
                try:
                    # The extractor may have been trained again under the same name.
                    vector = baseline.extract(row.prompt).tobytes() if baseline.spembs else None
                    stamp = row_stamp(row, (run, vector))
                    if not is_current(row, directory, stamp):
                        save_row(row, directory, baseline(row), baseline.tts.fs, stamp)
                except (ValueError, RuntimeError, LookupError) as error:
                    failures[row.id] = str(error)
                    discard_row(row, directory)
                bar.update()
    return failures
