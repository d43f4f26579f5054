"""MixtureClassifier, and its parts against plain versions of them."""

import math
import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fastncd import MixtureClassifier
from fastncd.class_models.mixture.calibration import calibrated, fit_calibration
from fastncd.class_models.mixture.evidence import N_FEATURES, N_SAVINGS, NEVER_NEGATIVE, Evidence
from fastncd.class_models.mixture.softmax import fit_softmax
from fastncd.class_models.mixture.weights import built_in
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, TRUTH = load_sample()
DATA = [text.encode() for text in TEXTS]
CLASSES, CODES = np.unique(LABELS, return_inverse=True)


@pytest.fixture(scope="module")
def evidence():
    return Evidence(DATA, CODES, len(CLASSES), 1)


def words_of(text):
    """Each word's first position and number of occurrences."""
    found = defaultdict(list)
    for word in re.finditer(rb"[a-z0-9]+", b" " + text.lower()):
        found[word[0]].append(word.start())
    return {word: (places[0], len(places)) for word, places in found.items()}


def test_the_word_code_equals_a_plain_one():
    rows = [row for row, text in enumerate(DATA) if text.isascii()]
    counts, sightings = defaultdict(lambda: np.zeros(len(CLASSES))), 0
    for row in rows:
        for word, (first, times) in words_of(DATA[row]).items():
            weight = (1 + 480 / (60 + first)) * (1 + 1.5 * math.log(times))
            counts[word][CODES[row]] += round(512 * weight / math.sqrt(len(DATA[row]) + 16))
            sightings += 1
    totals = sum(counts.values())

    query, expected = b"The goal: a late, late goal in the oven. Zyzzyva!", 0
    for word, (first, times) in words_of(query).items():
        if word in counts:
            seen = counts[word] * sightings / totals.sum()
            savings = np.log1p(seen / (2 * totals / totals.sum()))
            chances = seen / seen.sum()
            purity, information = chances @ chances, chances @ savings - np.log1p(seen.sum() / 2)
            telling = [1 - purity, purity * seen.sum() / (seen.sum() + 0.3), max(information, 0)]
            title, opening = 60 / (60 + first), 8 / (8 + first)
            place = [opening, title - opening, 1 - title, math.log(times)]
            expected += np.outer(savings, np.outer(telling, place))

    evidence = Evidence([DATA[row] for row in rows], CODES[rows], len(CLASSES), 1)
    found = evidence.features([query], 1)[0, :, 60:72] * (len(query) + 8) ** 0.4
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3)


def test_scores_are_the_weighted_features(evidence):
    weights, queries = np.random.default_rng(0).normal(size=N_FEATURES), DATA[:5]
    expected = evidence.features(queries, 1) @ weights
    np.testing.assert_allclose(evidence.scores(queries, weights, 1), expected, atol=1e-3)


def test_a_held_out_text_is_scored_as_if_never_seen():
    # Few enough texts for the neighbour search to be exact.
    rows, rest = np.arange(0, 60, 12), np.delete(np.arange(60), np.s_[::12])
    evidence = Evidence(DATA[:60], CODES[:60], len(CLASSES), 1)
    without = Evidence([DATA[row] for row in rest], CODES[rest], len(CLASSES), 1)
    before = evidence.features(DATA[:9], 1)
    expected = without.features([DATA[row] for row in rows], 1)
    # The last feature is the class's size in the whole training set.
    assert np.array_equal(evidence.held_out_features(rows, 1)[..., :-1], expected[..., :-1])
    assert np.array_equal(evidence.features(DATA[:9], 1), before)


def test_newtons_method_finds_what_a_general_optimiser_does():
    random = np.random.default_rng(0)
    features = random.normal(size=(300, 4, N_FEATURES)).astype(np.float32)
    truth = (features[..., :20].sum(axis=2) + np.array([2, 0, 0, -np.inf])).argmax(axis=1)
    offsets, biased = np.array([0, 0, 0, -np.inf]), np.array([2, 0])
    mean, firmness = random.random(N_FEATURES + 2) / 10, 20

    def loss(point):
        scores = features @ point[:-2] + offsets + [point[-1], 0, point[-2], 0]
        logs = log_softmax(scores, axis=1)[np.arange(300), truth]
        return firmness * np.sum((point - mean) ** 2) / 2 - logs.sum()

    bounds = [(0 if i in NEVER_NEGATIVE else None, None) for i in range(len(mean))]
    best = minimize(loss, mean, bounds=bounds, tol=1e-6)
    found, left_out = fit_softmax(
        features, truth, offsets, biased, mean, firmness * np.eye(len(mean))
    )
    assert found[NEVER_NEGATIVE].min() == 0
    assert loss(found) == pytest.approx(best.fun, abs=0.1)
    fitted = features @ found[:-2] + [found[-1], 0, found[-2], 0]
    accuracy = [((s + offsets).argmax(axis=1) == truth).mean() for s in (left_out, fitted)]
    assert accuracy[0] < accuracy[1]


def test_calibration_recovers_the_odds_that_made_the_labels():
    random = np.random.default_rng(0)
    scores = random.normal(size=(20_000, 5)) * random.lognormal(0, 0.7, (20_000, 1))
    chances = softmax(calibrated(scores, np.array([0.3, 0.4])), axis=1)
    truth = (chances.cumsum(axis=1) > random.random((20_000, 1))).argmax(axis=1)
    np.testing.assert_allclose(fit_calibration(scores, truth, np.arange(5)), [0.3, 0.4], atol=0.05)


def test_the_built_in_weights_fit_the_features():
    weights, spreads = built_in()
    assert weights.shape == spreads.shape == (N_FEATURES,)
    assert weights[NEVER_NEGATIVE].min() >= 0 < spreads.min()


def test_byte_costs_add_up_to_the_phrases_part_of_the_score():
    model = MixtureClassifier().fit(TEXTS, LABELS)
    features = model._evidence.features([QUERIES[0].encode()], 1)[0]
    expected = features[:, :N_SAVINGS] @ model._learned.weights[:N_SAVINGS]
    np.testing.assert_allclose(-model.byte_costs(QUERIES[0]).sum(axis=1), expected, atol=1e-3)


def test_row_order_and_copies_change_nothing():
    random = np.random.default_rng(0)
    rows = random.permutation(np.repeat(np.arange(len(TEXTS)), random.integers(1, 4, len(TEXTS))))
    model = MixtureClassifier().fit([TEXTS[row] for row in rows], [LABELS[row] for row in rows])
    expected = MixtureClassifier().fit(TEXTS, LABELS).predict_proba(QUERIES)
    assert np.array_equal(model.predict_proba(QUERIES), expected)


def test_a_text_with_several_labels_gets_its_commonest():
    for common, rare in CLASSES[:2], CLASSES[1::-1]:
        model = MixtureClassifier().fit(TEXTS + ["thanks"] * 6, [*LABELS, *[common] * 5, rare])
        assert model.predict(["thanks"]) == [common]


def test_one_example_a_class_beats_chance():
    rows = np.unique(CODES, return_index=True)[1]
    model = MixtureClassifier().fit([TEXTS[row] for row in rows], CLASSES)
    assert model.score(TEXTS, LABELS) > 1.5 / len(CLASSES)
    assert (model.predict([TEXTS[row] for row in rows]) == CLASSES).all()


def test_twelve_texts_do_not_erase_three():
    large, small = (np.flatnonzero(code == CODES) for code in (0, 1))
    rows = [*large[:12], *small[:3]]
    model = MixtureClassifier().fit([TEXTS[row] for row in rows], CODES[rows])
    assert 1 in model.predict([TEXTS[row] for row in small[3:]])


def test_random_labels_earn_no_confidence():
    labels = np.random.default_rng(0).permutation(LABELS)
    confidence = MixtureClassifier().fit(TEXTS, labels).predict_proba(QUERIES).max(axis=1)
    assert confidence.mean() < 1 / len(CLASSES) + 0.1


def test_more_classes_than_biases():
    random = np.random.default_rng(0)
    names = ["".join(random.choice(list("abcdefghijklmnop"), 7)) for _ in range(400)]
    texts = [f"{verb} {name}" for verb in ("buy", "sell") for name in names]
    model = MixtureClassifier().fit(texts, names * 2)
    assert model.score([f"hold {name} now" for name in names], names) == 1


def test_a_rare_class_keeps_its_training_texts(corpus):
    texts, labels = (column[::8] for column in corpus("quora_insincere", "train"))
    rare = min(Counter(labels), key=labels.count)
    own = [text for text, label in zip(texts, labels, strict=True) if label == rare]
    assert (MixtureClassifier().fit(texts, labels).predict(own) == rare).mean() > 0.95


def test_it_beats_the_svms_on_banking77_and_knows_how_sure_it_is(corpus):
    texts, labels = corpus("banking77", "test")
    model = MixtureClassifier().fit(*corpus("banking77", "train"))
    probabilities = model.predict_proba(texts)
    accuracy = (model.classes_[probabilities.argmax(axis=1)] == labels).mean()
    assert accuracy > 0.91
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.02)
