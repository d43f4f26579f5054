"""The promise of ``precision=``, on simulated models whose true precision is known exactly."""

import numpy as np
import pytest
from scipy.stats import binom

from fastncd.evaluation.threshold import lowest_proven, precision_curve, short_threshold

GRID = np.linspace(0, 1, 2001)
# The probability that a prediction is right, at each confidence of the grid.
MODELS = {
    "calibrated": 1 - (1 - GRID) ** 2,
    "always just short": np.full_like(GRID, 0.899),
    "slowly falling": 0.86 + 0.06 * GRID,
    "sure of some outsiders": np.where(GRID > 0.98, 0.5, 1 - 0.5 * (1 - GRID) ** 2),
}


def threshold_of(confidence, right, precision, examples=None):
    examples = np.arange(len(right)) if examples is None else examples
    curve = precision_curve(confidence, right, examples)
    entry = lowest_proven(curve, precision)
    return None if entry is None else short_threshold(curve, entry)


def simulate(model, rows, trials, steps=1):
    """The true precision and coverage of each trial's threshold; (1, 0) where it found none."""
    rng, confidences = np.random.default_rng(rows), (GRID[::steps]).round(6)
    truth, outcomes = MODELS[model][::steps], []
    for _ in range(trials):
        drawn = rng.integers(len(truth), size=rows)
        threshold = threshold_of(confidences[drawn], rng.random(rows) < truth[drawn], 0.9)
        accepted = confidences >= (2 if threshold is None else threshold)
        outcomes.append((truth[accepted].mean() if accepted.any() else 1, accepted.mean()))
    return np.array(outcomes).T


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("rows", "steps"), [(40, 1), (300, 1), (1500, 1), (300, 400)])
def test_the_precision_holds_on_fresh_rows(model, rows, steps):
    precision, _ = simulate(model, rows, 400, steps)
    assert (precision < 0.9).sum() <= binom.ppf(0.99, 400, 0.05)


def test_most_of_the_possible_coverage_is_found():
    # This model's precision is 0.9 at a coverage of 0.548.
    _, coverage = simulate("calibrated", 3000, 50)
    assert coverage.mean() > 0.49


def test_a_few_confident_mistakes_do_not_hide_a_good_threshold():
    _, coverage = simulate("sure of some outsiders", 3000, 50)
    assert np.median(coverage) > 0.55


@pytest.mark.parametrize(("rows", "found"), [(58, False), (59, True), (60, True), (5000, True)])
def test_it_takes_59_right_answers_to_prove_95_percent(rows, found):
    confidence = np.linspace(0.5, 1, rows).round(6)
    threshold = threshold_of(confidence, np.ones(rows, bool), 0.95)
    assert threshold == (0.499 if found else None)


def test_copies_of_a_row_are_no_further_evidence():
    rng = np.random.default_rng(0)
    confidence = rng.random(400).round(6)
    right = rng.random(400) < confidence**0.2
    once = threshold_of(confidence, right, 0.85)
    examples = np.tile(np.arange(400), 10)
    assert once is not None
    assert threshold_of(confidence[examples], right[examples], 0.85, examples) == once


@pytest.mark.parametrize("gap", [1e-6, 1e-5, 0.3])
def test_the_threshold_separates_rounded_and_unrounded_confidences_alike(gap):
    raw = np.repeat([0.7 - 4.9e-7, 0.7 - gap + 4.9e-7], 200)
    right = np.repeat([True, False], 200)
    threshold = threshold_of(raw.round(6), right, 0.95)
    assert (raw >= threshold).tolist() == (raw.round(6) >= threshold).tolist() == right.tolist()
