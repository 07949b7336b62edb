"""A text of any length as passages of the length that the AR was trained on."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from espnet_pgpt.constants import SPACE
from espnet_pgpt.errors import InputError
from espnet_pgpt.text.encoder import TextEncoder, between_pauses
from espnet_pgpt.text.marks import COMMA, PERIOD
from espnet_pgpt.text.sentences import split_sentences
from espnet_pgpt.text.words import find_words

MAX_CHARACTERS = 1_000_000
MAX_SYMBOLS = 220
"""About thirteen seconds. Only a sentence of figures, or an endless word, comes to more."""

type Words = list[tuple[str, list[int]]]


@dataclass(frozen=True)
class Passage:
    text: str
    words: Words  # as `TextEncoder.encode_words` gives them
    ends_sentence: bool = True

    @property
    def ids(self) -> list[int]:
        return between_pauses(self.words)


def fit_words(words: Words, limit: int) -> Iterator[Words]:
    """Yield runs of at most `limit` symbols. A word is cut only if it is longer than that."""
    run: Words = []
    for text, ids in words:
        for sounds in itertools.batched(ids[:-1], limit - 1):
            if sum(len(held) for _, held in run) + len(sounds) >= limit:
                yield run
                run = []
            run.append((text, [*sounds, ids[-1] if len(ids) <= limit else SPACE]))
    if run:
        yield run


def read_passages(text: str, encoder: TextEncoder) -> list[Passage]:
    """Read all of `text`, so that what cannot be said is refused before any of it is spoken."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    passages = []
    sentences = list(split_sentences(text))
    for number, sentence in enumerate(sentences, 1):
        try:
            words = find_words(sentence)
            ending = PERIOD if number == len(sentences) else COMMA
            words[-1:] = [replace(word, mark=word.mark or ending) for word in words[-1:]]
            runs = list(fit_words(encoder.encode_words(words), MAX_SYMBOLS))
        except InputError as error:
            raise InputError(f"{error} It is in: {sentence}") from error
        for run in runs:
            final = run is runs[-1] and words[-1].mark != COMMA
            shown = sentence if len(runs) == 1 else " ".join(word for word, _ in run)
            passages.append(Passage(shown, run, final))
    if not passages:
        raise InputError("The text has no words to say.")
    return passages
