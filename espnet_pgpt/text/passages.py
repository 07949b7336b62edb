"""A document of any length as passages of the length that the AR was trained on."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from statistics import mode

from espnet_pgpt.constants import SPACE
from espnet_pgpt.errors import InputError
from espnet_pgpt.text.characters import AS_LETTERS, script_of, unspeakable
from espnet_pgpt.text.documents.chapters import with_figures
from espnet_pgpt.text.documents.document import PLAIN, Block, Chapter, Document, Style
from espnet_pgpt.text.documents.reading import read_document
from espnet_pgpt.text.encoder import LANGUAGES, TextEncoder, between_pauses
from espnet_pgpt.text.marks import COMMA, PERIOD
from espnet_pgpt.text.normalize import is_mandarin
from espnet_pgpt.text.sentences import QUOTED_CRY, SPEAKER, shorten, split_sentences
from espnet_pgpt.text.spelling import as_sounds, as_written
from espnet_pgpt.text.words import Word, find_words, with_kinds_of_question

MAX_SYMBOLS = 220
"""About thirteen seconds. Only a sentence of figures, or an endless word, comes to more."""
LISTED_WORDS, LISTED_PLACES = 10, 3

type Words = list[tuple[str, list[int]]]


class Unspeakable(InputError):
    """The text has words in a script that the model cannot speak."""


class NoWords(InputError):
    """The text is only markup, signs or emoji."""


@dataclass(frozen=True)
class Passage:
    text: str
    words: Words  # as `TextEncoder.encode_words` gives them
    styles: Sequence[Style]  # of each word
    ends_sentence: bool = True
    lead: float = 0.0  # seconds of silence to add before it
    pause: float = 0.0  # the least silence after its last word
    chapter: int = 0

    @property
    def ids(self) -> list[int]:
        return between_pauses(self.words)

    @property
    def style(self) -> Style:
        """That of most of its words. All have its voice."""
        return mode(self.styles)

    def cut(self, key: Callable[[Style], object]) -> Iterator["Passage"]:
        """Yield a passage for each run of words whose styles have one `key`."""
        start = 0
        for _, run in itertools.groupby(self.styles, key):
            end = start + len(styles := list(run))
            words, is_last = self.words[start:end], end == len(self.words)
            yield replace(
                self,
                text=self.text if is_last and not start else " ".join(word for word, _ in words),
                words=words,
                styles=styles,
                ends_sentence=self.ends_sentence and is_last,
                lead=0.0 if start else self.lead,
                pause=self.pause * is_last,
            )
            start = end


def places(words: Words) -> Iterator[tuple[str, slice]]:
    """Yield each word with the slice of `between_pauses(words)` that says it."""
    start = 1
    for text, ids in words:
        yield text, slice(start, start + len(ids) - 1)
        start += len(ids)


def fit_words(words: Words, limit: int, marks: Collection[int] = ()) -> Iterator[Words]:
    """Yield runs of at most `limit` symbols. A word is cut only if it is longer than that."""
    run: Words = []
    size = 0
    for text, ids in words:
        count = len(ids) - 1 - (ids[-2] in marks)
        *first, last = itertools.batched(ids[:count], limit - (len(ids) - count))
        for part in [*([*sounds, SPACE] for sounds in first), [*last, *ids[count:]]]:
            if size + len(part) > limit:
                yield run
                run, size = [], 0
            run.append((text, part))
            size += len(part)
    if run:
        yield run


def unspeakable_words(document: Document, languages: Collection[str]) -> list[str]:
    """Return each word that the model cannot speak, as often as it occurs."""
    blocks = (block for chapter in document.chapters for block in chapter.blocks)
    texts = (as_sounds(document.lexicon.apply(block.text)) for block in blocks)
    return [run[0] for text in texts for run in unspeakable(text, languages)]


def check_scripts(document: Document, languages: Collection[str]) -> None:
    """Refuse the words that the model cannot speak, and name the lines of the first few."""
    if not (words := list(dict.fromkeys(unspeakable_words(document, languages)))):
        return
    rows = []
    for word in words[:LISTED_WORDS]:
        places = (
            f"{member} line {number}".lstrip()
            for member, source in document.sources.items()
            for number, line in enumerate(source.split("\n"), 1)
            if word in line
        )
        listed = ", ".join(itertools.islice(places, LISTED_PLACES))
        rows.append(f"{word[:20]!r} ({script_of(word)}): {listed}".rstrip(": "))
    rows += [f"and {len(words) - LISTED_WORDS} more"] * (len(words) > LISTED_WORDS)
    spoken = " and ".join(LANGUAGES[language] for language in languages)
    raise Unspeakable("\n  ".join([f"The model speaks {spoken}, and cannot say:", *rows]))


def without_unspeakable(text: str, languages: Collection[str]) -> str:
    """Blank the words out, but not one that has its sounds beside it in braces."""
    kept = list(text)
    for run in unspeakable(as_sounds(text), languages):
        kept[run.start() : run.end()] = " " * len(run[0])
    return "".join(kept)


def style_words(
    said: Sequence[str], text: str, styles: Sequence[Style], say: Callable[[str], list[str]]
) -> list[Style]:
    """Return the style of each word that is `said` for `text`, whose characters have `styles`.

    Normalisation reads across tags, so each stretch is read alone too, and its words are matched.
    """
    if styles.count(styles[0]) == len(styles):
        return [styles[0]] * len(said)
    alone, characters = list[tuple[str, Style]](), iter(re.findall(r"\S\s*", text))
    for style, run in itertools.groupby(styles):
        with suppress(InputError):  # as where a tag stands inside braces
            alone += ((word, style) for word in say("".join(next(characters) for _ in run)))
    words, own = zip(*alone or [("", styles[0])], strict=True)
    steps = SequenceMatcher(None, words, said, autojunk=False).get_opcodes()
    moved = dict(pair for kind, a, b, *_ in steps if kind != "equal" for pair in alone[a:b])
    found = []
    for kind, start, end, first, last in steps:
        for n, word in enumerate(said[first:last]):
            style = own[max(0, int(start + (end - start) * (n + 0.5) / (last - first) - 1e-6))]
            found.append(style if kind == "equal" else moved.get(word, style))
    return found


def sentence_passages(
    sentence: str,
    styles: Iterator[Style],
    closes: bool,
    document: Document,
    encoder: TextEncoder,
    mandarin: bool,
) -> Iterator[Passage]:
    """A sentence that `closes` its block ends as one, with or without a full stop.

    It takes one of `styles` for each character but spaces.
    """

    def read(text: str) -> list[Word]:
        text = document.lexicon.apply(text)
        if document.skip_unspeakable:
            text = without_unspeakable(text, encoder.languages)
        return find_words(text, mandarin)

    def say(text: str) -> list[str]:
        return [word for word, _ in encoder.encode_words(read(text))]

    pieces = []
    for piece in shorten(sentence, document.lexicon):
        written = list(itertools.islice(styles, len(piece.replace(" ", ""))))
        if words := read(piece):
            pieces.append((piece, words, written))
    if not pieces:
        return
    last = pieces[-1][1][-1]
    if closes and last.mark in ("", COMMA) and not re.search(r"[,;:，；：\u2014]\W?$", sentence):
        pieces[-1][1][-1] = last = replace(last, mark=PERIOD)
    marked = with_kinds_of_question(word for _, words, _ in pieces for word in words)
    for number, (piece, own, written) in enumerate(pieces, 1):
        words = list(itertools.islice(marked, len(own)))
        words[-1] = replace(words[-1], mark=words[-1].mark or COMMA)
        runs = list(fit_words(encoder.encode_words(words), MAX_SYMBOLS, encoder.marks))
        ends = number == len(pieces) and (closes or words[-1].mark != COMMA)
        said = iter(style_words([word for run in runs for word, _ in run], piece, written, say))
        for run in runs:
            shown = piece if len(runs) == 1 else " ".join(word for word, _ in run)
            shown = as_written(shown).replace(AS_LETTERS, "")
            yield Passage(shown, run, [next(said) for _ in run], ends and run is runs[-1])


def spoken_blocks(chapter: Chapter) -> Iterator[Block]:
    """Let an empty block that ends a sentence end the one before it."""
    blocks = [replace(b, text=with_figures(b.text)) if b.level else b for b in chapter.blocks]
    for block, after in itertools.zip_longest(blocks, blocks[1:]):
        is_closed = after is not None and not after.text and after.ends_sentence
        yield replace(block, ends_sentence=True) if is_closed else block


def read_passages(text: str | Document, encoder: TextEncoder) -> list[Passage]:
    """Read all of `text`, so that what cannot be said is refused before any of it is spoken."""
    document = text if isinstance(text, Document) else read_document(text)
    if not document.skip_unspeakable:
        check_scripts(document, encoder.languages)
    passages: list[Passage] = []
    lead, mandarin = 0.0, "en" not in encoder.languages
    for index, chapter in enumerate(document.chapters):
        for block in spoken_blocks(chapter):
            sentences = list(split_sentences(block.text, document.lexicon))
            styles = itertools.chain(block.styles, itertools.cycle(block.styles[-1:] or [PLAIN]))
            for sentence, after in itertools.zip_longest(sentences, sentences[1:], fillvalue=""):
                closes = block.ends_sentence and not after
                mandarin = "zh" in encoder.languages and is_mandarin(sentence, mandarin)
                try:
                    found = sentence_passages(sentence, styles, closes, document, encoder, mandarin)
                    passages += (replace(passage, chapter=index) for passage in found)
                except InputError as error:
                    raise InputError(f"{error!s:.300} It is in: {sentence[:200]}") from error
                if passages and SPEAKER.match(after) and QUOTED_CRY.search(sentence):
                    passages[-1] = replace(passages[-1], ends_sentence=False)
            if passages:
                passages[-1] = replace(passages[-1], pause=max(passages[-1].pause, block.pause))
            elif not block.text:  # SSML's break
                lead = max(lead, block.pause)
    if not passages:
        raise NoWords("The text has no words to say.")
    return [replace(passages[0], lead=lead), *passages[1:]]


def pronounce(text: str | Document, encoder: TextEncoder) -> list[tuple[str, list[str]]]:
    """Return each word as it will be spoken, with its phonemes or pieces."""
    words = (word for passage in read_passages(text, encoder) for word in passage.words)
    return [(word, encoder.sounds_of(ids)) for word, ids in words]
