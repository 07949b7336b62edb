"""Fit the homograph model, and print its accuracy on sentences that it did not learn from.

    python tools/train_homographs.py homographs.tsv

The table is the training set of the Wikipedia Homograph Data, with the columns homograph, reading,
start, end and sentence. Every tenth sentence is held out. With --save, a second model then learns
from all of them, and replaces the package's weights.
"""

import argparse
import csv
import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from espnet_pgpt.text import homographs
from espnet_pgpt.text.homographs import Reading, readings
from espnet_pgpt.text.words import split_tokens

EVERYDAY = Path(__file__).with_name("homograph_sentences.txt")
LABELLED = re.compile(r"\[(\w+) ([\w-]+)\]")

VERBS = """
accept achieve add adopt allow appear apply ask attend avoid become begin believe bring build choose
compete consider contain continue create decide define describe destroy determine develop eat
enable encourage ensure enter establish exist explain find follow get give go grow identify improve
include indicate involve join keep know learn lose maintain make meet obtain occur operate perform
prepare prevent promote protect provide receive reduce remove replace represent require retain see
seek sell send serve speak suggest take teach tell think write
""".split()
NOUNS = """
actor agency airport album area army article artist author bird boy building category church city
community company concept country county daughter day device director district door element engine
episode event example facility family farmer friend game girl government husband idea industry
island language law leader library magazine member method month mountain movie museum nation novel
officer player population president problem product region river road role scene school season ship
singer song species station story street student system teacher team theory town tree unit
university vehicle version village war website week wife writer year
""".split()
"""These have one part of speech, so their contexts teach the shared weights without any label."""

UNLABELLED_SHARE = 0.2
PENALTY = {"own": 0.04, "shared": 0.4}
"""L2, on a reading's own weights and on those of a part of speech."""
SMALLEST_WEIGHT = 0.03

type Weights = defaultdict[str, dict[str, float]]


class Example(NamedTuple):
    tokens: list[str]
    place: int
    options: Sequence[Reading]
    answer: str
    weight: float = 1.0


def example(before: str, word: str, after: str, answer: str) -> Example | None:
    """Find the word among the tokens that synthesis would see. A few hide in a compound."""
    tokens = list(split_tokens(before + word + after, mandarin=False))
    places = [place for place, token in enumerate(tokens) if token.lower() == word.lower()]
    earlier = len(re.findall(rf"(?i)\b{word}\b(?!'\w)", before))
    if word.lower() not in readings() or earlier >= len(places):
        return None
    return Example(tokens, places[earlier], readings()[word.lower()], answer)


def wikipedia(path: Path) -> Iterator[Example | None]:
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            data, start, end = row["sentence"].encode(), int(row["start"]), int(row["end"])
            parts = (part.decode() for part in (data[:start], data[start:end], data[end:]))
            yield example(*parts, row["reading"])


def everyday() -> Iterator[Example | None]:
    for sentence in re.split(r" \| |\n", EVERYDAY.read_text(encoding="utf-8")):
        if match := LABELLED.search(sentence):
            names = (reading.name for reading in readings()[match[1].lower()])
            (name,) = (name for name in names if name.rpartition("_")[2] == match[2])
            yield example(sentence[: match.start()], match[1], sentence[match.end() :], name)


def unlabelled(examples: Sequence[Example]) -> Iterator[Example]:
    """Yield each plain noun and verb of the sentences, as a choice between the two."""
    known = {}
    for roles, ending in ((("noun nominal", "verb"), ""), (("plural", "verb-s"), "s")):
        options = [Reading("", role, "") for role in roles]
        for role, words in zip(roles, (NOUNS, VERBS), strict=True):
            for word in words:
                known[re.sub("(?<![aeo])ys$", "ies", word + ending)] = options, role
    for tokens, *_ in examples:
        for place, token in enumerate(tokens):
            if token in known:
                yield Example(tokens, place, *known[token], UNLABELLED_SHARE)


def fit(examples: Sequence[Example]) -> Weights:
    """Maximise the penalised likelihood of a softmax over each example's readings."""
    columns: dict[tuple[str, str], int] = {}
    indices, ends, owners, right = [], [0], [], []
    for number, (tokens, place, options, answer, _) in enumerate(examples):
        for reading, keys in zip(options, homographs.features(tokens, place, options), strict=True):
            indices += [columns.setdefault(key, len(columns)) for key in keys if key[0]]
            ends.append(len(indices))
            owners.append(number)
            right.append((reading.name or reading.role) == answer)
    design = sparse.csr_array((np.ones(len(indices)), indices, ends))
    owner, target = np.array(owners), np.array(right, float)
    share = np.array([example.weight for example in examples])
    names = {reading.name for options in readings().values() for reading in options}
    penalty = np.array([PENALTY["own" if name in names else "shared"] for name, _ in columns])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = design @ weights
        totals = np.bincount(owner, np.exp(scores))
        errors = share[owner] * (np.exp(scores) / totals[owner] - target)
        value = share @ np.log(totals) - (share[owner] * target) @ scores
        return value + penalty @ weights**2 / 2, design.T @ errors + penalty * weights

    start, options = np.zeros(len(columns)), {"maxiter": 80, "maxcor": 5}
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    model: Weights = defaultdict(dict)
    for (name, feature), weight in sorted(zip(columns, found.tolist(), strict=True)):
        if abs(weight) >= SMALLEST_WEIGHT:
            model[name][feature] = round(weight, 2)
    return model


def train(examples: Sequence[Example | None]) -> Weights:
    labelled = [*filter(None, [*examples, *everyday()])]
    return fit([*labelled, *unlabelled(labelled)])


def accuracy(examples: Sequence[Example | None], model: Weights) -> float:
    """A word that was not found counts as wrong."""
    found = filter(None, examples)
    right = sum(homographs.best_reading(*e[:3], model.__getitem__).name == e.answer for e in found)
    return right / len(examples)


def save(model: Weights) -> None:
    with zipfile.ZipFile(homographs.WEIGHTS, "w") as archive:
        for owner, own in model.items():
            text = json.dumps(own, separators=(",", ":"))
            archive.writestr(zipfile.ZipInfo(owner), text, zipfile.ZIP_DEFLATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--save", action="store_true")
    args = parser.parse_args()
    examples = list(wikipedia(args.table))
    held_out, rest = examples[::10], [e for number, e in enumerate(examples) if number % 10]
    counts = Counter(example.answer for example in filter(None, rest))
    commonest = defaultdict(dict, {name: {"bias": float(n)} for name, n in counts.items()})
    for name, model in (("the commonest reading", commonest), ("the model", train(rest))):
        print(f"{accuracy(held_out, model):.1%} of {len(held_out)} held out, by {name}")
    if args.save:
        save(train(examples))


if __name__ == "__main__":
    main()
