"""Text to the ids that the AR reads."""

import io
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import sentencepiece

from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.data.files import replacing, write_text, write_yaml
from espnet_pgpt.errors import InputError
from espnet_pgpt.text import english, mandarin
from espnet_pgpt.text.words import Word, split_words

BOUNDARIES = ["<pause>", "<space>"]
PHONEMES = [*BOUNDARIES, *english.PHONEMES, *mandarin.PHONEMES]
LANGUAGES = {"en": "English", "zh": "Mandarin"}


class TextEncoder:
    """Spells words in phonemes or, given a `bpemodel`, in sentencepiece's pieces.

    Args:
        symbols: The table; a symbol's place is its id.
        languages: Those in the training text. Any other is refused.
    """

    def __init__(
        self, symbols: Sequence[str], languages: Sequence[str], bpemodel: str | None = None
    ) -> None:
        self.ids = {symbol: index for index, symbol in enumerate(symbols)}
        self.languages = languages
        self.pieces = sentencepiece.SentencePieceProcessor(bpemodel) if bpemodel else None

    def spell(self, word: Word) -> list[list[str]]:
        """Return the symbols of a word, or of each Chinese character."""
        if word.language not in self.languages:
            raise InputError(
                f"The model was not trained on {LANGUAGES[word.language]}, "
                f"so it cannot say {word.text!r}."
            )
        if self.pieces is not None:
            parts = [word.text] if word.language == "en" else list(word.text)
            return [self.pieces.encode(part, out_type=str) for part in parts]
        if word.language == "zh":
            return mandarin.pronounce(word.text)
        return [english.pronounce(word.text)]

    def __call__(self, text: str) -> list[int]:
        """Return ids with a pause at each end and at punctuation, and a space between words."""
        ids = [PAUSE]
        for word in split_words(text):
            for symbols in self.spell(word):
                ids += [*(self.ids[symbol] for symbol in symbols), SPACE]
            if word.pause:
                ids[-1] = PAUSE
        return [*ids[:-1], PAUSE]


def build_table(
    texts: Iterable[str],
    token_type: str,
    pieces: int,
    directory: Path,
    pretrained: Mapping[str, Any] | None = None,
) -> None:
    """Write `text.yaml`, which holds a `TextEncoder`'s arguments, and `tokens.txt`.

    A `pretrained` table is kept, and only gains the languages of `texts`.
    """
    words: list[Word] = []
    languages = set()
    for text in texts:
        with suppress(InputError):  # the aligner lists the utterance with its reason
            found = split_words(text)
            languages |= {word.language for word in found}
            words += found if token_type == "bpe" else []
    if not languages:
        raise InputError("No training transcript has English or Mandarin words.")
    symbols, bpemodel = PHONEMES, None
    if pretrained:
        symbols, bpemodel = pretrained["symbols"], pretrained["bpemodel"]
        languages.update(pretrained["languages"])
    elif token_type == "bpe":
        bpemodel = str(directory / "bpe.model")
        symbols = BOUNDARIES + train_pieces((word.text for word in words), pieces, Path(bpemodel))
    write_text(directory / "tokens.txt", "\n".join(symbols) + "\n")
    conf = {"symbols": symbols, "languages": sorted(languages), "bpemodel": bpemodel}
    write_yaml(directory / "text.yaml", conf)


def train_pieces(texts: Iterable[str], size: int, path: Path) -> list[str]:
    """Write a model of at most `size` pieces that can spell any text unchanged, and list them."""
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            normalization_rule_name="identity",
            minloglevel=2,
        )
    except RuntimeError as error:
        raise InputError(
            f"Cannot train {size} pieces: 259 are reserved, and each character needs one. {error}"
        ) from error
    with replacing(path) as temporary:
        temporary.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return processor.id_to_piece(list(range(len(processor))))
