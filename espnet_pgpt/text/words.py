"""A sentence as a list of words, each with its reading and the punctuation after it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from espnet_pgpt.constants import HAN
from espnet_pgpt.errors import InputError
from espnet_pgpt.text import acronyms, english, homographs
from espnet_pgpt.text.characters import AS_LETTERS, IS_HAN, STAMMER, name_of, script_of, unspeakable
from espnet_pgpt.text.marks import COMMA, MARKS, QUESTION, WH_QUESTION, kind_of_question, mark_of
from espnet_pgpt.text.normalize import is_mandarin, normalize
from espnet_pgpt.text.spelling import SPELT, as_sounds, language_of_sounds, stressed

ENGLISH = re.compile(rf"[{AS_LETTERS}{STAMMER}]?[A-Za-zé]+(?:'[A-Za-z]+)*")
PAUSE_SIGN = re.compile(r"[.,;:!?()\[\]|。、\u2013\u2014]|--+|(?<!\S)-(?!\S)")
TOKEN = re.compile(rf"({ENGLISH.pattern}|[{HAN}]+|{PAUSE_SIGN.pattern})|(\S)")


@dataclass(frozen=True)
class Word:
    """An English word, or a run of Chinese characters.

    English is in lower case, but for letters that are said by their names.
    """

    text: str
    language: str
    mark: str = ""  # one of `MARKS`, if punctuation follows
    reading: str = ""  # ARPAbet or pinyin, where the dictionary's is not the one
    given: bool = False  # the user gave the reading


def split_tokens(text: str, mandarin: bool) -> Iterator[str]:
    """Normalise text, and yield its words and the signs that ask for a pause."""
    for token, sign in TOKEN.findall(normalize(text, mandarin)):
        if token[:1].isascii() and token[:1].isalpha():
            yield from acronyms.split_camel_case(token)
        elif token:
            yield token
        elif sign.isalnum() or (unicodedata.category(sign) in ("Sm", "Sc") and sign > "~"):
            yield from re.findall("[a-z]+", name_of(sign))


def given_words(spelt: str, possessive: bool) -> list[Word]:
    """Read what is in braces, if it is sounds."""
    written, _, sounds = spelt[1:-1].rpartition("|")
    if not (language := language_of_sounds(sounds := stressed(sounds))):
        return []
    if language == "en":
        phonemes = sounds.upper().split()
        sounds = " ".join(english.with_s(phonemes) if possessive else phonemes)
    return [Word((written or spelt) + "'s" * possessive, language, reading=sounds, given=True)]


def tokens_of(text: str, mandarin: bool) -> list[str | Word]:
    tokens: list[str | Word] = []
    start = 0
    for match in re.finditer(rf"({SPELT.pattern})(['’]s\b)?", text):
        if given := given_words(match[1], bool(match[2])):
            tokens += [*split_tokens(text[start : match.start()], mandarin), *given]
            start = match.end()
    return [*tokens, *split_tokens(text[start:], mandarin)]


def english_word(tokens: list[str], place: int, all_capitals: bool) -> Word:
    token = tokens[place].replace("é", "e")
    if token[0] == STAMMER:
        word = next((own for own in tokens[place:] if own[0] != STAMMER), token[1:])
        onset = english.pronounce(word.lower())[: 1 if token[-1] == "h" else len(token) - 1]
        return Word(token[1:].lower(), "en", reading=" ".join(onset) + " AH0" * onset[-1].isalpha())
    if token[0] == AS_LETTERS or acronyms.is_spelt(tokens, place, all_capitals):
        token = token.lstrip(AS_LETTERS)
        token = token if token[:2].isupper() else token.upper().replace("'S", "'s")
        return Word(token, "en", reading=" ".join(english.letter_names(token)))
    return Word(token.lower(), "en", reading=homographs.choose(tokens, place))


def find_words(text: str, mandarin: bool = False) -> list[Word]:
    """Normalise and split `text`. What would have to be dropped is an error.

    Figures are read in the language of the words around them, or with none in `mandarin`.
    """
    for run in unspeakable(as_sounds(text)):
        raise InputError(f"Cannot say {run[0][:40]!r} ({script_of(run[0])}). Spell it out.")
    tokens = tokens_of(text, is_mandarin(SPELT.sub("", text), mandarin))
    context = [token if isinstance(token, str) else token.text for token in tokens]
    all_capitals = text.isupper() and any(map(acronyms.is_shouted, context))
    words: list[Word] = []
    for place, token in enumerate(tokens):
        if isinstance(token, Word):
            words.append(token)
        elif ENGLISH.match(token):
            words.append(english_word(context, place, all_capitals))
        elif IS_HAN.match(token):
            words.append(Word(token, "zh"))
        elif words:
            mark = max(words[-1].mark or COMMA, mark_of(token), key=MARKS.index)
            words[-1] = replace(words[-1], mark=mark)
    return list(with_kinds_of_question(words))


def with_kinds_of_question(words: Iterable[Word]) -> Iterator[Word]:
    clauses: list[list[str]] = [[]]
    for word in words:
        clauses[-1].append(word.text)
        asks = word.mark in (QUESTION, WH_QUESTION)
        yield replace(word, mark=kind_of_question(clauses)) if asks else word
        if word.mark:
            clauses = [*clauses[-3:], []] if word.mark == COMMA else [[]]


def split_words(text: str) -> list[Word]:
    """As `find_words`, for a transcript: it must have some, and no tag such as `<unk>`."""
    if tag := re.search(r"</?[A-Za-z_-]+/?>", text):
        raise InputError(f"{tag[0]} is a tag, and not a word that was said.")
    if not (words := find_words(text)):
        raise InputError("The text has no words to say.")
    return words
