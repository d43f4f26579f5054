from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from fastncd.neighbors.voting import TIE_BREAKS, WEIGHTS, Ballots, vote


def ballots_of(distances, codes, identical=None):
    distances, codes = np.atleast_2d(distances), np.atleast_2d(codes)
    identical = np.zeros(codes.shape, bool) if identical is None else np.atleast_2d(identical)
    return Ballots(distances, codes, codes, identical, np.arange(len(codes), dtype=np.uint64))


def plain_vote(distances, codes, identical, k, weights, tie_break, counts, factors):
    """The documented rules for one query, in exact fractions. Gives (winner, tied, tallies)."""
    power = [1] * k
    if weights != "uniform" and any(identical[:k]):
        power = [int(same) for same in identical[:k]]
    elif weights == "distance":
        power = [1 / d if distances[0] else int(d == 0) for d in distances[:k]]
    elif weights == "linear" and k < len(distances) and distances[k] > distances[0]:
        power = [distances[k] - d for d in distances[:k]]

    def count(n):
        tallies = defaultdict(Fraction)
        for code, weight in zip(codes[:n], power, strict=False):
            tallies[code] += weight * factors[code]
        return [code for code in tallies if tallies[code] == max(tallies.values())], tallies

    tied, tallies = count(k)
    voters = [i for i in range(k) if power[i]]
    if tie_break == "decrement":
        winner = next(count(n)[0][0] for n in range(k, 0, -1) if len(count(n)[0]) == 1)
    else:
        rank = {
            "nearest": lambda code: min(i for i in voters if codes[i] == code),
            "distance": lambda code: sum(distances[i] for i in voters if codes[i] == code),
            "prior": lambda code: -counts[code],
        }
        winner = min(tied, key=rank[tie_break])
    return winner, len(tied) > 1, tallies


@pytest.fixture(scope="module")
def coarse():
    """Distances in tenths and four classes, so that ties of every kind are common."""
    rng = np.random.default_rng(0)
    tenths = np.sort(rng.integers(0, 8, (150, 7)), axis=1)
    return tenths, ballots_of(
        tenths / 10, rng.integers(0, 4, tenths.shape), rng.random(tenths.shape) < 0.06
    )


@pytest.mark.parametrize("factors", [[1, 1, 1, 1], [1, 2, 1, 3]])
@pytest.mark.parametrize("tie_break", ["decrement", "nearest", "distance", "prior"])
@pytest.mark.parametrize("weights", WEIGHTS)
def test_against_exact_arithmetic(coarse, weights, tie_break, factors):
    tenths, ballots = coarse
    counts = np.array([5, 9, 5, 2])
    for k in range(1, 8):
        votes = vote(
            ballots,
            k,
            weights=weights,
            tie_break=tie_break,
            class_counts=counts,
            class_weights=np.array(factors, float),
        )
        table = votes.probabilities(4)
        assert (table.argmax(axis=1) == votes.winners).all()
        assert (table.max(axis=1) == votes.confidence).all()
        for row, tied_here in enumerate(votes.tied):
            exact = [Fraction(int(tenth), 10) for tenth in tenths[row]]
            codes, identical = ballots.codes[row].tolist(), ballots.identical[row].tolist()
            winner, tied, tallies = plain_vote(
                exact, codes, identical, k, weights, tie_break, counts, factors
            )
            assert (votes.winners[row], tied_here) == (winner, tied)
            total = sum(tallies.values())
            assert max(abs(table[row, c] - tallies[c] / total) for c in range(4)) < 1e-9


@pytest.mark.parametrize("tie_break", TIE_BREAKS)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_neither_names_nor_the_batch_matter(coarse, weights, tie_break):
    _, ballots = coarse
    counts, rename = np.array([5, 9, 5, 2]), np.array([2, 0, 3, 1])
    rules = {"weights": weights, "tie_break": tie_break}
    votes = vote(ballots, 4, class_counts=counts, **rules)
    renamed = replace(ballots, codes=rename[ballots.codes])
    again = vote(renamed, 4, class_counts=counts[rename.argsort()], **rules)
    assert (again.winners == rename[votes.winners]).all()
    for row in range(0, 150, 3):
        alone = Ballots(*(field[row : row + 1] for field in vars(ballots).values()))
        single = vote(alone, 4, class_counts=counts, **rules)
        assert single.winners[0] == votes.winners[row]
        assert (single.shares[0] == votes.shares[row]).all()


@pytest.mark.parametrize("tie_break", TIE_BREAKS)
def test_a_majority_beats_the_nearest(tie_break):
    ballots = ballots_of([0.1, 0.2, 0.3], [0, 1, 1])
    assert vote(ballots, 3, weights="uniform", tie_break=tie_break).winners == [1]


@pytest.mark.parametrize(("rule", "winner"), [("distance", 1), ("nearest", 0), ("decrement", 1)])
def test_two_against_two(rule, winner):
    ballots = ballots_of([0.1, 0.2, 0.3, 0.9], [0, 1, 1, 0])
    assert vote(ballots, 4, weights="uniform", tie_break=rule).winners == [winner]


def test_random_ties_are_fair_and_follow_the_seed():
    ballots = ballots_of(np.full((3000, 4), 0.5), np.tile([0, 1, 2, 3], (3000, 1)))
    first, second = (vote(ballots, 3, tie_break="random", seed=seed).winners for seed in (0, 1))
    assert np.bincount(first) == pytest.approx([1000] * 3, abs=100)
    assert np.mean(first == second) == pytest.approx(1 / 3, abs=0.04)


def test_no_queries():
    votes = vote(ballots_of(np.empty((0, 3)), np.empty((0, 3), int)), 2)
    assert votes.winners.shape == votes.confidence.shape == votes.tied.shape == (0,)
    assert votes.probabilities(5).shape == (0, 5)
