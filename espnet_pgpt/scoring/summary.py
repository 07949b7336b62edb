"""Each system's figures, with bootstrap intervals, and the paired differences between systems."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.scoring.protocol import ERROR_RATES, MOS_NAMES
from espnet_pgpt.scoring.results import Result

RESAMPLES = 2000

type Summary = dict[str, Any]


def ratios(results: Sequence[Result], pooled: bool) -> dict[str, NDArray[np.float64]]:
    """Give each figure as `(rows, 2)`: it is the first column's sum over the second's."""
    errors = [(r.errors, r.words) if pooled else (r.errors / max(1, r.words), 1) for r in results]
    figures = {}
    for language, name in ERROR_RATES.items():
        if (own := np.array([[result.language == language] for result in results])).any():
            figures[name] = np.array(errors, float) * own * (100, 1)
    if "cer" in figures:
        figures["wrong_tones"] = np.array([result.tones for result in results], float) * (100, 1)
    for name in ("sim", "sim_target", *MOS_NAMES):
        values = [getattr(result, name) for result in results]
        if any(value is not None for value in values):
            figures[name] = np.array([(value or 0, value is not None) for value in values], float)
    return figures


def resample(terms: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the figure, and then its value on each resample. All systems get the same draws."""
    random, size = np.random.default_rng(0), len(terms)
    draws = (
        np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES)
    )
    sums = np.array([terms.sum(0), *(counts @ terms for counts in draws)])
    sums[sums[:, 1] == 0] = sums[0]  # a draw with no row that has the figure
    return sums[:, 0] / np.maximum(sums[:, 1], 1)


def interval(values: NDArray[np.float64]) -> list[float]:
    return np.percentile(values[1:], [2.5, 97.5]).tolist()


def summarize(systems: Mapping[str, Sequence[Result]], pooled: bool = True) -> dict[str, Summary]:
    """Take each system's results, in the same order. `pooled` counts errors over all words."""
    draws = {
        name: {figure: resample(terms) for figure, terms in ratios(results, pooled).items()}
        for name, results in systems.items()
    }
    summaries = {}
    for name, own in draws.items():
        others = [result.sim_others for result in systems[name] if result.sim_others is not None]
        differences = {
            other: {figure: own[figure] - theirs[figure] for figure in own}
            for other, theirs in draws.items()
            if other != name
        }
        summaries[name] = figures_of(own) | {
            "sim_others": fmean(others) if others else None,
            "missing": sum(result.missing for result in systems[name]),
            "minus": {other: figures_of(values) for other, values in differences.items()},
        }
    return summaries


def figures_of(draws: Mapping[str, NDArray[np.float64]]) -> Summary:
    intervals = {figure: interval(values) for figure, values in draws.items()}
    return {figure: float(values[0]) for figure, values in draws.items()} | {"intervals": intervals}
