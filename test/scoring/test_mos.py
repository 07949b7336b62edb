"""Every rating here is simulated."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from espnet_pgpt.scoring.mos import Rating, estimate, summarize, tabulate


def rated(scores, system="a"):
    """Take `(listeners, sentences)`, with NaN where there is no rating."""
    places = zip(*np.nonzero(~np.isnan(scores)), strict=True)
    return [Rating(int(n), "mos", system, str(m), float(scores[n, m])) for n, m in places]


def simulate(random, listeners, sentences, per_listener):
    """Two systems with means of 3.5 and 3. Listeners and sentences have biases and favourites."""

    def effects(size):
        own = size * random.normal(size=(listeners, 1)) + size * random.normal(size=sentences)
        return own + 0.5 * random.normal(size=(listeners, sentences))

    places = (np.arange(sentences) - per_listener * np.arange(listeners)[:, None]) % sentences
    shared = np.where(places < per_listener, effects(0.4), np.nan)
    return rated(3.5 + shared + effects(0.2), "a"), rated(3 + shared + effects(0.2), "b")


@pytest.mark.parametrize("design", [(5, 10, 10), (15, 30, 10)])
def test_intervals_hold_the_truth_where_those_of_independent_ratings_do_not(design):
    random, hits = np.random.default_rng(0), []
    for _ in range(300):
        a, b = simulate(random, *design)
        mean, difference = estimate(a), estimate(a, b)
        naive = 1.96 * stats.sem([rating.score for rating in a])
        error = abs(mean.value - 3.5)
        hits.append(
            [error < mean.margin, abs(difference.value - 0.5) < difference.margin, error < naive]
        )
    mean, difference, naive = np.mean(hits, axis=0)
    assert 0.92 < mean < 0.995 and 0.92 < difference < 0.995 and naive < 0.8


def test_listeners_who_never_vary_count_once_each():
    opinions = np.array([2.0, 3, 3, 5])
    low, high = stats.ttest_1samp(opinions, 0).confidence_interval()
    scores = np.tile(opinions[:, None], 20)
    for layout in scores, scores.T:  # and likewise sentences
        assert estimate(rated(layout)) == pytest.approx((3.25, (high - low) / 2))


def test_what_two_systems_share_cancels_in_their_difference():
    scores = np.random.default_rng(0).integers(1, 5, (4, 6)).astype(float)
    assert estimate(rated(scores + 1), rated(scores)) == pytest.approx((1, 0))


RATINGS = st.builds(
    Rating,
    st.integers(1, 3),
    st.sampled_from(["mos", "smos"]),
    st.sampled_from("ab"),
    st.sampled_from("xyz"),
    st.integers(1, 5),
)


@given(st.lists(RATINGS, max_size=40, unique_by=lambda rating: rating[:4]))
def test_a_test_that_is_partly_done_has_a_table(ratings):
    summaries = summarize(ratings, {"a": 0, "b": 0}, ["mos", "smos"])
    assert sum(own["ratings"] for own in summaries.values()) == len(ratings)
    if one := summaries["a"]["minus"]["b"]["mos"]:
        assert summaries["b"]["minus"]["a"]["mos"] == pytest.approx(one | {"value": -one["value"]})
    assert "nan" not in tabulate(summaries, ["mos", "smos"])
