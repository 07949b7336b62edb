"""Speaking a list through any stock ESPnet model, with the prompts that ours gets."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.data.audio import Samples, read_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.baselines.loading import load_stock, located
from espnet_pgpt.scoring.baselines.speaker_vectors import load_extractor, usual_extractor
from espnet_pgpt.synthesis.outputs import save_speech
from espnet_pgpt.synthesis.row_folder import row_folder, row_stamp
from espnet_pgpt.text import marks
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.utils.files import read_yaml
from espnet_pgpt.utils.progress import announce, progress
from espnet_pgpt.utils.weights import fingerprint

CMUDICT_G2P = "g2p_en_no_space"
"""ESPnet's English front end. Ours stands in for it, as both spell by CMUdict's first reading."""

SIGNS = {
    marks.COMMA: ",",
    marks.PERIOD: ".",
    marks.EXCLAMATION: "!",
    marks.WH_QUESTION: "?",
    marks.QUESTION: "?",
}
ENGLISH = TextEncoder([*PHONEMES, *SIGNS], ["en"])
UNPUNCTUATED = TextEncoder(PHONEMES, ["en", "zh"])


def arpabet(text: str) -> str:
    """Spell as `CMUDICT_G2P` does: phonemes and punctuation, with nothing between words."""
    symbols = (ENGLISH.symbols[index] for index in ENGLISH(text) if index not in (PAUSE, SPACE))
    return " ".join(SIGNS.get(symbol, symbol) for symbol in symbols)


def our_phonemes(text: str) -> str:
    """Spell as `dump_baseline` does: phonemes and pauses."""
    return " ".join(PHONEMES[index] for index in UNPUNCTUATED(text) if index != SPACE)


class Baseline:
    """A stock model, given what it needs of each row.

    Args:
        model: A zoo tag, a pack or a checkpoint.
        spembs: The extractor of its speaker vectors; by default, the one that training used.
        stock_g2p: Spell English with ESPnet's `g2p_en`, and not with our front end.
        options: Those of `Text2Speech.from_pretrained`, such as `vocoder_tag`.
    """

    def __init__(
        self, model: str, spembs: str | None = None, stock_g2p: bool = False, **options: Any
    ) -> None:
        self.spell: Callable[[str], str] = str
        with located(model) as files:
            options = files | options
            training = read_yaml(Path(options.pop("train_config")))
            g2p = training["g2p"] if training["token_type"] == "phn" else "letters"
            if g2p is None:
                if not set(PHONEMES) <= set(training["token_list"]):
                    raise InputError("It has no `g2p`, and its phonemes are not ours.")
                self.spell = our_phonemes
            elif g2p == CMUDICT_G2P and not stock_g2p:
                self.spell, training = arpabet, training | {"g2p": None, "cleaner": None}
            self.tts = tts = load_stock(training, **options)
        if tts.use_sids or tts.use_lids:
            raise InputError("It takes speaker or language ids, so it cannot follow a prompt.")
        self.spembs = None
        if tts.use_spembs:
            self.spembs = spembs or usual_extractor(training, tts.tts.spk_embed_dim)
            announce(f"Speaker vectors by {self.spembs}")
            self.extract = functools.lru_cache(maxsize=64)(load_extractor(self.spembs))

    def __call__(self, row: Row) -> Samples:
        text, given = self.spell(row.text), {}
        if self.spembs:
            given["spembs"] = self.extract(row.prompt)
            if (size := len(given["spembs"])) != (wanted := self.tts.tts.spk_embed_dim):
                raise InputError(f"{self.spembs} gives {size} values, and it takes {wanted}.")
        if self.tts.use_speech:
            fs = getattr(self.tts.feats_extract, "fs", self.tts.fs)
            given["speech"] = read_audio(row.prompt, fs)
        return self.tts(text, **given)["wav"].flatten().float().cpu().numpy().clip(-1, 1)


def load_baseline(model: str, device: torch.device, seed: int, **options: Any) -> Baseline:
    """Download what is missing, and name the model in any error."""
    fixed: dict[str, Any] = {"device": str(device), "seed": seed, "always_fix_seed": True}
    try:
        return Baseline(model, **fixed | options)
    except Exception as error:  # a download, an optional package, or another task's model
        raise InputError(f"{model}: {error}") from error


def decode_baseline(
    model: str,
    rows: Sequence[Row],
    directory: Path,
    device: torch.device,
    seed: int,
    spembs: str | None = None,
    **options: Any,
) -> dict[str, str]:
    """Write `<id>.wav` as `decode` does, and return why rows failed. See `Baseline`'s options."""
    with row_folder(rows, directory) as folder, progress(len(rows), "baseline") as bar:
        baseline, failures = load_baseline(model, device, seed, spembs=spembs, **options), {}
        parts = baseline.tts.model, baseline.tts.vocoder
        run = fingerprint(p for p in parts if isinstance(p, torch.nn.Module)), seed, options
        for row in rows:
            try:
                # The extractor may have been trained again under the same name.
                vector = baseline.extract(row.prompt).tobytes() if baseline.spembs else None
                path, stamp = row.output(directory), row_stamp(row, (run, vector))
                samples = None if folder.keep(path, stamp) else baseline(row)
            except (ValueError, RuntimeError, LookupError) as error:
                failures[row.id], samples = str(error), None
            if samples is not None:
                save_speech(folder.place(path), samples, baseline.tts.fs, stamp)
            bar.update()
    return failures
