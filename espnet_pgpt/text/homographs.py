"""Choosing a homograph's reading from its context, with a log-linear model.

A reading's score sums weights of its own, and weights that it shares with every reading of the same
part of speech. `tools/train_homographs.py` fits them; docs/text.md credits the data.
"""

import functools
import json
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from espnet_pgpt.text import english
from espnet_pgpt.text.abbreviations import table
from espnet_pgpt.text.characters import AS_LETTERS

READINGS = Path(__file__).with_name("homographs.tsv")
WEIGHTS = Path(__file__).with_name("homographs.zip")

CLOSED_CLASSES = table("""
    article=a an the, determiner=every each another any no some such either neither,
    possessive=my your his its our their whose, her=her, this=this, that=that, to=to, of=of, by=by,
    plural=these those many several few both various numerous all most other,
    subject=i we they, you=you, single=he she, it=it, object=me him us them himself herself itself
    themselves myself yourself ourselves, relative=who which, not=not never,
    modal=can could will would shall should may might must cannot can't won't couldn't wouldn't
    shouldn't i'll we'll you'll they'll he'll she'll let's please don't didn't doesn't do does did,
    have=have has had having i've we've you've they've haven't hasn't hadn't,
    be=is are was were be been being am isn't wasn't aren't i'm it's he's she's we're they're you're
    become became becomes remain remained remains seem seemed seems, and=and or but nor,
    preposition=in on at for from with into onto upon about against between among through during
    without within under over across after before toward towards via per despite than like near,
    as=as, particle=up down out off away back together around, degree=very too quite so more less,
    clause=if when while because although though where whether until unless since how what why,
    adverb=also often always still just then now later only even again already sometimes soon once,
    number=one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty
    sixty seventy eighty ninety hundred thousand million nineteen eighteen fifteen,
    ordinal=first second third fourth fifth last next new own same,
    past=said made took gave went came found began wrote saw got held won told left built knew
""")
CLASS_OF = {word: name for name, words in CLOSED_CLASSES.items() for word in words.split()}
TENSES = ("be", "have", "past", "-ed", "modal")
ENDING = re.compile(
    r"(?<=...)(?:'s|ly|ed|ing|(?:tion|sion|ment|ness|ity|er|or|ist)s?|al|ic|ive|ous)$"
)

type Weights = Callable[[str], dict[str, float]]
"""Gives each feature's weight for their owner: a reading's name, or a part of speech."""


class Reading(NamedTuple):
    name: str
    role: str  # its parts of speech, or else `-`
    phonemes: str


@functools.cache
def readings() -> dict[str, list[Reading]]:
    found: dict[str, list[Reading]] = {}
    for line in READINGS.read_text(encoding="utf-8").splitlines()[1:]:
        word, *fields = line.split("\t")
        found.setdefault(word, []).append(Reading(*fields))
    return found


@functools.cache
def weights(owner: str) -> dict[str, float]:
    """Each has its own file in the zip, as parsing all takes as long as saying a sentence."""
    with zipfile.ZipFile(WEIGHTS) as archive:
        return json.loads(archive.read(owner)) if owner in archive.namelist() else {}


@functools.lru_cache(maxsize=2**16)
def word_class(token: str) -> str:
    """Guess a part of speech: from a list, an ending, or the inflections that CMUdict has."""
    word = token.lower()
    if token.startswith(AS_LETTERS):
        return "letters"
    if word in CLASS_OF or not word[:1].isalpha():
        return CLASS_OF.get(word, word[:1])
    if ending := ENDING.search(word):
        return f"-{ending[0]}"
    is_inflected = word.endswith("s") and not word.endswith("ss") and english.is_word(word[:-1])
    stem = word[:-1] if is_inflected else word
    forms = {
        "s": is_inflected,
        "v": english.is_word(stem.removesuffix("e") + "ing"),
        "n": english.is_word(stem + "s") or english.is_word(stem[:-1] + "ies"),
        "a": english.is_word(stem + "ly") or english.is_word(stem + "ness"),
    }
    return "+" + "".join(form for form, exists in forms.items() if exists)


def shape(token: str) -> str:
    return "X" if token[:1].isupper() else "x" if token[:1].isalpha() else "."


def syntax(tokens: Sequence[str], place: int) -> Iterator[str]:
    """Yield the features that tell a part of speech."""
    near = [tokens[n] if 0 <= n < len(tokens) else "^" for n in range(place - 3, place + 4)]
    words, classes = [token.lower() for token in near], [word_class(token) for token in near]
    yield "bias"
    for start, end in ((1, 2), (2, 3), (4, 5), (5, 6), (1, 3), (4, 6)):
        yield f"w{start}{end} {' '.join(words[start:end])}"
        yield f"c{start}{end} {' '.join(classes[start:end])}"
    yield f"c03 {' '.join(classes[:3])}"
    yield f"around {classes[2]} {classes[4]}"
    yield f"left {words[2]} {classes[4]}"
    yield f"right {classes[2]} {words[4]}"
    yield f"end2 {words[2][-3:]}"
    yield f"end4 {words[4][-3:]}"
    if not near[3].isupper():  # a transcript in capitals says nothing by them
        yield f"case {shape(near[2])}{shape(near[3])}{shape(near[4])}{place == 0:d}"
        yield f"capital {shape(near[3])}{place == 0:d}"
    before = [word_class(token) for token in tokens[max(0, place - 8) : place]]
    skipped = [name for name in before if name not in ("adverb", "-ly", "not")] or ["^"]
    yield f"head {skipped[-1]}"
    yield f"head {skipped[-1]} {classes[4]}"
    closed = [name for name in skipped if name[0] not in "+-"] or ["^"]
    yield f"closed {closed[-1]} {classes[2]}"
    if skipped[-1] in ("and", ","):
        yield f"conjunct {['^', *closed][-2]}"
        yield f"conjunct {['^', '^', *skipped][-3]} {classes[4]}"
    after = [word_class(token) for token in tokens[place + 1 : place + 9]]
    for side, names in (("before", before), ("after", after)):
        yield from (f"{side} {name}" for name in TENSES if name in names)


def topic(tokens: Sequence[str], place: int) -> Iterator[str]:
    """Yield the features that tell a sense: the stems of the words nearby."""
    near = [*tokens[max(0, place - 15) : place], *tokens[place + 1 : place + 16]]
    words = {token.lower() for token in near if token.isalpha()}
    yield from sorted({f"near {word[:5]}" for word in words if word not in CLASS_OF})


def features(
    tokens: Sequence[str], place: int, options: Sequence[Reading]
) -> Iterator[list[tuple[str, str]]]:
    """Yield the keys of each reading's weights."""
    shared = list(syntax(tokens, place))
    own = [*shared, *topic(tokens, place)]
    for name, roles, _ in options:
        keys = [(role, feature) for role in roles.strip("-").split() for feature in shared]
        yield keys + [(name, feature) for feature in own]


def best_reading(
    tokens: Sequence[str], place: int, options: Sequence[Reading], model: Weights
) -> Reading:
    scores = [
        sum(model(owner).get(feature, 0.0) for owner, feature in keys)
        for keys in features(tokens, place, options)
    ]
    return options[scores.index(max(scores))]


def choose(tokens: Sequence[str], place: int) -> str:
    """Return the phonemes of one of a sentence's tokens, or nothing if it is no homograph."""
    word = tokens[place].lower()
    options = readings().get(word.replace("é", "e"), [])
    if "é" in word:  # résumé and exposé end in a vowel
        options = [option for option in options if option.phonemes[-1].isdigit()]
    if len(options) < 2:
        return options[0].phonemes if options else ""
    return best_reading(tokens, place, options, weights).phonemes
