"""Listeners' ratings to MOS and SMOS, with confidence intervals.

One listener's ratings are correlated, and so are one sentence's. The standard error is therefore
two-way cluster-robust, with Student's t on one degree of freedom less than the fewer of listeners
and sentences.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from scipy.special import stdtrit

from espnet_pgpt.utils.markdown import table


class Rating(NamedTuple):
    listener: int
    scale: str
    system: str
    sentence: str
    score: float


class Estimate(NamedTuple):
    value: float
    margin: float | None  # half of the 95% interval; None with one listener or one sentence


def clustered_variance(clusters: Sequence[Hashable], influences: Sequence[float]) -> float:
    """Return the variance of a sum whose terms are independent between clusters."""
    sums: dict[Hashable, float] = defaultdict(float)
    for cluster, influence in zip(clusters, influences, strict=True):
        sums[cluster] += influence
    return len(sums) / (len(sums) - 1) * sum(total**2 for total in sums.values())


def estimate(ratings: Sequence[Rating], minus: Sequence[Rating] = ()) -> Estimate:
    """Return a mean score, or a difference. What its two sides share cancels in the interval."""
    value, influences, fewest = 0.0, [], []
    for sign, side in [(1, ratings), (-1, minus)] if minus else [(1, ratings)]:
        mean = fmean(rating.score for rating in side)
        value += sign * mean
        influences += [sign * (rating.score - mean) / len(side) for rating in side]
        fewest += [len({r.listener for r in side}), len({r.sentence for r in side})]
    if not (freedom := min(fewest) - 1):
        return Estimate(value, None)
    both = [*ratings, *minus]
    by_listener = clustered_variance([r.listener for r in both], influences)
    by_sentence = clustered_variance([r.sentence for r in both], influences)
    by_pair = clustered_variance([(r.listener, r.sentence) for r in both], influences)
    # By chance the two-way figure can fall below its parts, and even below zero.
    variance = max(by_listener + by_sentence - by_pair, by_listener, by_sentence, by_pair)
    return Estimate(value, float(stdtrit(freedom, 0.975)) * variance**0.5)


def summarize(
    ratings: Sequence[Rating], missing: Mapping[str, int], scales: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """Return the figures of each system in `missing`. One that nobody has rated yet is None."""
    groups = defaultdict(list)
    for rating in ratings:
        groups[rating.scale, rating.system].append(rating)

    def figures(*systems: str) -> dict[str, Any]:
        sides = {scale: [groups[scale, system] for system in systems] for scale in scales}
        return {
            scale: estimate(*own)._asdict() if all(own) else None for scale, own in sides.items()
        }

    summaries = {}
    for system in missing:
        own = [rating for scale in scales for rating in groups[scale, system]]
        summaries[system] = figures(system) | {
            "ratings": len(own),
            "listeners": len({rating.listener for rating in own}),
            "sentences": len({rating.sentence for rating in own}),
            "missing": missing[system],
            "minus": {other: figures(system, other) for other in missing if other != system},
        }
    return summaries


def cell(figure: Mapping[str, Any] | None, sign: str = "") -> str:
    if figure is None:
        return ""
    margin = "" if figure["margin"] is None else f" ± {figure['margin']:.2f}"
    return f"{figure['value']:{sign}.2f}{margin}"


def tabulate(summaries: Mapping[str, Mapping[str, Any]], scales: Sequence[str]) -> str:
    """Return the scores and, for several systems, their differences."""
    names, counts = [s.upper() for s in scales], ("ratings", "listeners", "sentences", "missing")
    scores = [
        [system, *(cell(own[scale]) for scale in scales), *(own[count] for count in counts)]
        for system, own in summaries.items()
    ]
    differences = [
        [one, other, *(cell(summaries[one]["minus"][other][scale], "+") for scale in scales)]
        for one, other in itertools.combinations(summaries, 2)
    ]
    tables = [table([["system", *names, *counts], *scores])]
    if differences:
        tables.append(table([["system", "minus", *names], *differences]))
    return "\n\n".join(tables)
