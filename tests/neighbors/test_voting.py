"""The vote, against its documented rules in exact fractions, and under any order of the rows."""

import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from fastncd import NCDClassifier, cdist, load, save
from fastncd._native import COMPRESSORS
from fastncd.baselines import make_baseline
from fastncd.neighbors.voting import TIE_BREAKS, WEIGHTS, Ballots, Rules


def short_texts(rng, count):
    """Texts of so few words that copies and equal distances are common."""
    words = ["ok", "yes", "thanks", "no way", "refund"]
    return [" ".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(count)]


def plain_vote(distances, identical, labels, sample_weights, factors, k, weights, tie_break):
    """Returns the winner, the classes that led, and each class's share."""
    rows = [row for row, weight in enumerate(sample_weights) if weight]
    sizes = Counter()
    for row in rows:
        sizes[labels[row]] += sample_weights[row]
    copies = [row for row in rows if identical[row] and weights != "uniform"]
    ranked = sorted(distances[row] for row in copies or rows)
    last = ranked[:k][-1]
    voters = [row for row in copies or rows if distances[row] <= last]

    def place(row):
        left = min(k, len(ranked)) - ranked.index(last)
        return Fraction(left, ranked.count(last)) if distances[row] == last else 1

    def vote(row):
        power = 1
        if weights == "distance" and not copies:
            power = 1 / distances[row]
        elif weights == "linear" and not copies and k < len(ranked) and ranked[k] > ranked[0]:
            power = ranked[k] - distances[row]
        return place(row) * power * sample_weights[row] * factors[labels[row]]

    def of(label):
        return [row for row in voters if labels[row] == label and vote(row)]

    def decrement(label):
        limits = sorted({distances[row] for row in voters}, reverse=True)
        return [-sum(vote(row) for row in of(label) if distances[row] < limit) for limit in limits]

    def nearest(label):
        return min(distances[row] for row in of(label))

    rule = {
        "decrement": decrement,
        "nearest": nearest,
        "distance": lambda x: sum(place(r) * sample_weights[r] * distances[r] for r in of(x)),
        "prior": lambda label: -sizes[label],
    }[tie_break]
    sums = [sum(map(vote, of(label))) for label in range(len(factors))]
    leaders = [label for label, total in enumerate(sums) if total == max(sums)]
    winner = min(leaders, key=lambda label: (rule(label), nearest(label), -sizes[label], label))
    return winner, leaders, [float(total / sum(sums)) for total in sums]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("tie_break", ["decrement", "nearest", "distance", "prior"])
@pytest.mark.parametrize("weights", WEIGHTS)
def test_against_exact_arithmetic(weights, tie_break, weighted):
    rng = random.Random(0)
    texts, queries, labels = short_texts(rng, 30), short_texts(rng, 25), [0, 1, 2] * 10
    sample_weights = rng.choices([0, 0, 1, 2] if weighted else [1], k=30)
    factors = [1, 2, 1] if weighted else [1, 1, 1]
    exact = [[Fraction(d).limit_denominator(999) for d in row] for row in cdist(queries, texts)]
    model = NCDClassifier(1, weights=weights, tie_break=tie_break)
    model.set_params(class_weight=dict(enumerate(factors))).fit(texts, labels, sample_weights)
    ties = 0
    for k in 1, 2, 4, 7, np.count_nonzero(sample_weights):
        votes = model.set_params(n_neighbors=k).vote(queries)
        table = votes.probabilities(3)
        assert (table.argmax(axis=1) == votes.winners).all()
        assert (table.max(axis=1) == votes.confidence).all()
        leads = np.zeros(table.shape, bool)
        leads[table > 0] = votes.class_leads
        for row, query in enumerate(queries):
            identical = [text == query for text in texts]
            winner, leaders, shares = plain_vote(
                exact[row], identical, labels, sample_weights, factors, k, weights, tie_break
            )
            assert (votes.winners[row], np.flatnonzero(leads[row]).tolist()) == (winner, leaders)
            assert table[row] == pytest.approx(shares)
        assert (votes.tied == (leads.sum(axis=1) > 1)).all()
        ties += votes.tied.sum()
    assert ties or weighted


@pytest.mark.parametrize("tie_break", TIE_BREAKS)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_the_order_of_the_rows_changes_nothing(weights, tie_break):
    for seed in range(6):
        rng = random.Random(seed)
        queries = short_texts(rng, 30)
        rows = [
            (text, rng.choice("abc"), rng.choice([0, 0.1, 0.7, 1.3]) if seed % 2 else 1)
            for text in short_texts(rng, 60)
        ]
        model = NCDClassifier(
            rng.choice(["auto", "auto", 1, 4]),
            weights=weights,
            tie_break=tie_break,
            compressor=rng.choice(["auto", "lz77"]),
            class_weight=rng.choice([None, "balanced"]),
        )
        results = []
        for order in rows, rows[::-1], rng.sample(rows, 60), sorted(rows, key=lambda row: row[1]):
            model.fit(*zip(*order, strict=True))
            results.append((model.n_neighbors_, model.predict_proba(queries).tolist()))
        assert all(result == results[0] for result in results)


def test_the_order_of_the_rows_does_not_change_the_baselines_neighbours():
    rng = random.Random(0)
    texts, labels, queries = short_texts(rng, 60), rng.choices("abc", k=60), short_texts(rng, 30)
    forwards, backwards = (
        make_baseline("counts", "knn").fit(texts[::step], labels[::step]).predict_proba(queries)
        for step in (1, -1)
    )
    np.testing.assert_allclose(forwards, backwards)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("k", [1, 5, "auto"])
@pytest.mark.parametrize("weights", WEIGHTS)
def test_copies_vote_in_proportion_to_their_labels(weights, k, step):
    texts = ["thanks"] * 200 + ["this is broken", "I love it", "where is my parcel"]
    labels = ["complaint"] * 20 + ["praise"] * 181 + ["complaint"] * 2
    model = NCDClassifier(k, weights=weights).fit(texts[::step], labels[::step])
    np.testing.assert_allclose(model.predict_proba(["thanks", "thanks!"]), [[0.1, 0.9]] * 2)


@pytest.mark.parametrize("weights", ["linear", "distance"])
@pytest.mark.parametrize(
    "options",
    [
        *({"compressor": name} for name in COMPRESSORS),
        {"compressor": lambda data: 100 + len(data), "metric": "cdm"},
    ],
    ids=lambda options: str(options["compressor"])[:5],
)
def test_an_identical_text_decides_even_if_others_are_nearer(options, weights):
    texts = ["yes yes", "yes", "yes yes yes", "yes yes yes yes", "y", ""]
    model = NCDClassifier(1, weights=weights, **options).fit(texts, range(6))
    votes = model.vote(texts)
    assert votes.winners.tolist() == votes.indices[:, 0].tolist() == list(range(6))
    assert (votes.distances[:, 0] == cdist(texts, **options).diagonal()).all()
    assert (votes.confidence == 1).all()


def test_an_identical_text_decides_even_if_the_index_misses_it():
    texts = ["ab" * n for n in range(1, 400)]
    model = NCDClassifier(1, search="index", candidates=2).fit(texts, range(len(texts)))
    assert (model.kneighbors(texts)[1][:, 0] != range(len(texts))).any()
    assert model.predict(texts).tolist() == list(range(len(texts)))


def test_a_repeated_reference_is_measured_once():
    seen = Counter()

    def length(data):
        seen[data] += 1
        return len(set(data))

    model = NCDClassifier(3, compressor=length).fit(["ab", "cd"] * 50, [0, 1] * 50)
    model.partial_fit(["ab"], [1]).predict(["abc"])
    assert seen[b"ab"] == seen[b"abc ab"] == seen[b"abc cd"] == 1


@pytest.mark.parametrize("search", ["exact", "index"])
def test_a_text_of_weight_zero_is_as_good_as_absent(search, tmp_path):
    texts = [f"order {number} has not arrived" for number in range(600)]
    labels, weights = np.arange(600) % 3, np.where(np.arange(600) % 50, 0, 2.5)
    kept, queries = np.flatnonzero(weights), texts[:12]
    model = NCDClassifier(5, search=search).partial_fit(texts[:70], labels[:70], None, weights[:70])
    model.partial_fit(texts[70:], labels[70:], sample_weight=weights[70:])
    save(model, tmp_path / "model.ncd")
    without = NCDClassifier(5).fit([texts[row] for row in kept], labels[kept]).vote(queries)
    for votes in model.vote(queries), load(tmp_path / "model.ncd").vote(queries):
        np.testing.assert_allclose(votes.probabilities(3), without.probabilities(3))
        np.testing.assert_array_equal(votes.indices, kept[without.indices])
    with pytest.raises(ValueError, match="only 12 training texts"):
        NCDClassifier(13).fit(texts, labels, weights)


def test_a_distance_of_zero_takes_the_whole_vote():
    ballots = Ballots.of_matrix(np.array([[0.2, 0, -0.1, 0.1]]), np.arange(4), 3)
    votes = Rules(np.ones(4), weights="distance").count(ballots, 3)
    assert votes.probabilities(4)[0] == pytest.approx([0, 0.5, 0.5, 0])


def test_random_ties_are_fair_and_follow_the_seed():
    model = NCDClassifier(3, tie_break="random").fit(["same"] * 3, [0, 1, 2])
    queries = [str(number) for number in range(3000)]
    first = model.predict(queries)
    second = model.set_params(random_state=1).fit(["same"] * 3, [0, 1, 2]).predict(queries)
    assert np.bincount(first) == pytest.approx([1000] * 3, abs=100)
    assert np.mean(first == second) == pytest.approx(1 / 3, abs=0.04)


def test_no_queries():
    votes = NCDClassifier(1).fit(["a"], [0]).vote([])
    assert votes.winners.shape == votes.confidence.shape == votes.tied.shape == (0,)
    assert votes.probabilities(5).shape == (0, 5)
