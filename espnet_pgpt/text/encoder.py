"""Text to the ids that the AR reads."""

import io
import itertools
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import sentencepiece

from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.errors import InputError
from espnet_pgpt.text import english, mandarin
from espnet_pgpt.text.marks import MARKS, nearest_mark
from espnet_pgpt.text.words import Word, split_words
from espnet_pgpt.utils.files import replacing, write_text, write_yaml

BOUNDARIES = ["<pause>", "<space>"]
PHONEMES = [*BOUNDARIES, *english.PHONEMES, *mandarin.PHONEMES]
LANGUAGES = {"en": "English", "zh": "Mandarin"}

SAMPLED_TEXTS = 20000
"""A table is made from this many transcripts or up to twice that, evenly spread."""


class TextEncoder:
    """Spells words in phonemes or, given a `bpemodel`, in sentencepiece's pieces.

    Args:
        symbols: The table; a symbol's place is its id.
        languages: Those in the training text. Any other is refused.
    """

    def __init__(
        self, symbols: Sequence[str], languages: Sequence[str], bpemodel: str | None = None
    ) -> None:
        self.symbols = symbols
        self.ids = {symbol: index for index, symbol in enumerate(symbols)}
        self.marks = [self.ids[mark] for mark in MARKS if mark in self.ids]
        self.languages = languages
        self.toneless = list(range(len(symbols)))  # for each id, that of its first tone
        for final, tone in () if bpemodel else itertools.product(mandarin.FINALS, "2345"):
            if final + tone in self.ids:
                self.toneless[self.ids[final + tone]] = self.ids[final + "1"]
        self.pieces = sentencepiece.SentencePieceProcessor(bpemodel) if bpemodel else None

    def spell(self, word: Word) -> list[tuple[str, list[str]]]:
        """Return a word, or each Chinese character, with its symbols."""
        if word.language not in self.languages:
            raise InputError(
                f"The model was not trained on {LANGUAGES[word.language]}, "
                f"so it cannot say {word.text!r}."
            )
        parts = [word.text] if word.language == "en" else list(word.text)
        if self.pieces is not None:
            if word.given:
                raise InputError(f"This model reads letters, and not the sounds of {word.text}.")
            return [(part, self.split_pieces(part)) for part in parts]
        if word.language == "en":
            return [(word.text, word.reading.split() or english.pronounce(word.text))]
        if not word.reading:
            return list(zip(parts, mandarin.pronounce(word.text), strict=True))
        syllables = word.reading.split()
        names = parts if len(parts) == len(syllables) else syllables
        return list(zip(names, map(mandarin.split_syllable, syllables), strict=True))

    def split_pieces(self, text: str) -> list[str]:
        """An acronym takes a piece for each letter, so that `US` is not `us`."""
        assert self.pieces is not None
        parts = [text] if text.islower() else list(text.lower())
        return [piece for part in parts for piece in self.pieces.encode(part, out_type=str)]

    def encode_words(self, words: Iterable[Word]) -> list[tuple[str, list[int]]]:
        """Return each word with its ids: its sounds, any mark, and the pause or space after it."""
        encoded = []
        for word in words:
            for text, symbols in self.spell(word):
                encoded.append((text, [*(self.ids[symbol] for symbol in symbols), SPACE]))
            if word.mark:
                mark = nearest_mark(word.mark, self.ids)
                encoded[-1][1][-1:] = [self.ids[mark], PAUSE] if mark else [PAUSE]
        return encoded

    def sounds_of(self, ids: Iterable[int]) -> list[str]:
        """Return the names of the symbols that are neither a boundary nor a mark."""
        silent = {PAUSE, SPACE, *self.marks}
        return [self.symbols[index] for index in ids if index not in silent]

    def __call__(self, text: str) -> list[int]:
        """Return ids with a pause at each end and at punctuation, and a space between words."""
        return between_pauses(self.encode_words(split_words(text)))


def between_pauses(words: Iterable[tuple[str, list[int]]]) -> list[int]:
    return [PAUSE, *[symbol for _, ids in words for symbol in ids][:-1], PAUSE]


def build_table(
    texts: Iterable[str],
    token_type: str,
    pieces: int,
    directory: Path,
    pretrained: Mapping[str, Any] | None = None,
) -> None:
    """Write `text.yaml`, which holds a `TextEncoder`'s arguments, and `tokens.txt`.

    It has the marks that `texts` have. A `pretrained` table is kept, and gains only languages.
    """
    sample: list[str] = []
    stride = 1
    for number, text in enumerate(texts):
        if number % stride == 0:
            sample.append(text)
        if len(sample) == 2 * SAMPLED_TEXTS:
            sample, stride = sample[::2], 2 * stride
    words: list[Word] = []
    for text in sample:
        with suppress(InputError):  # the aligner lists the utterance with its reason
            words += split_words(text)
    languages = {word.language for word in words}
    if not languages:
        raise InputError("No training transcript has English or Mandarin words.")
    marks = [mark for mark in MARKS if any(word.mark == mark for word in words)]
    symbols, bpemodel = PHONEMES + marks, None
    if pretrained:
        symbols, bpemodel = pretrained["symbols"], pretrained["bpemodel"]
        languages.update(pretrained["languages"])
    elif token_type == "bpe":
        bpemodel = str(directory / "bpe.model")
        spellings = (word.text.lower() for word in words)
        symbols = BOUNDARIES + train_pieces(spellings, pieces, Path(bpemodel))
        symbols += marks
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
