"""The mixture's parts against plain versions of them."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.svm import LinearSVC

from fastncd import _native
from fastncd.class_models.doubt import Prior
from fastncd.class_models.mixture.calibration import fit_calibration
from fastncd.class_models.mixture.examples import Examples
from fastncd.class_models.mixture.held_out import LOG_SIZE, MARGIN, N_FEATURES, describe
from fastncd.class_models.mixture.held_out import make_trainer as trainer_of
from fastncd.class_models.mixture.neighbors import Neighbors
from fastncd.class_models.mixture.softmax import Choices, fit_softmax
from fastncd.class_models.mixture.training import NON_NEGATIVE, built_in
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, _ = load_sample()
DATA = [text.encode() for text in TEXTS]
CLASSES, CODES = np.unique(LABELS, return_inverse=True)
K = len(CLASSES)
WORD_VIEWS = slice(24, 27)


def examples_of(texts, codes, n_classes=K):
    rows = np.arange(len(texts))
    return Examples(texts, np.asarray(codes), np.ones(len(rows)), rows, n_classes)


def by_class(choices):
    """The features of each text, in the order of the classes."""
    return np.take_along_axis(choices.features, choices.classes.argsort()[..., None], axis=1)


@pytest.fixture(scope="module")
def plain():
    """Texts in which no word repeats, their plain count model, and the trainer's view of 20."""
    words = [dict.fromkeys(w for w in t.lower().split() if w.isalpha()) for t in DATA]
    columns = {word: at for at, word in enumerate(Counter(w for text in words for w in text))}
    matrix = np.zeros((len(words), len(columns)))
    for row, text in zip(matrix, words, strict=True):
        row[[columns[word] for word in text]] = (8 + sum(len(word) + 2 for word in text)) ** -0.5
    examples = examples_of([b" ".join(text) for text in words], CODES)
    found = describe(trainer_of(examples, 0, words_only=True), examples, np.arange(20), 1)
    train = matrix[20:]
    counts = np.eye(K)[CODES[20:]].T @ train * np.count_nonzero(train) / train.sum()
    savings = np.log1p(counts * counts.sum() / counts.sum(axis=1, keepdims=True))
    return matrix[:20], train, counts, savings, by_class(found)


def test_the_word_code_equals_a_plain_one(plain):
    held, train, counts, savings, found = plain
    seen = counts.sum(axis=0)
    shares = counts / np.where(seen, seen, 1)
    purity, information = (shares**2).sum(axis=0), (shares * savings).sum(axis=0) - np.log1p(seen)
    texts = np.count_nonzero(train, axis=0)
    views = [(1 - purity) * texts / (texts + 10), purity * seen / (seen + 0.3), information.clip(0)]
    expected = np.einsum("tw,cw,vw->tcv", held, savings, views)
    expected -= expected.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(found[..., WORD_VIEWS], expected, atol=1e-4)


def test_the_margins_are_near_those_of_liblinear(plain):
    held, train, counts, savings, found = plain
    texts = np.count_nonzero(train, axis=0)
    variances = 1 + np.log((len(train) + 1) / (texts + 1))
    variances *= len(train) / (train**2 @ variances).sum()
    nats = np.abs(savings - np.log1p(counts.sum(axis=0)))
    scales = np.sqrt(variances * (1 + 1.5 * nats))
    svm = LinearSVC(intercept_scaling=0.1**0.5, random_state=0)
    expected = np.transpose(
        [
            svm.fit(train * scale, CODES[20:] == code).decision_function(held * scale)
            for code, scale in enumerate(scales)
        ]
    )
    expected -= expected.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(found[..., MARGIN], expected, atol=0.05)


@pytest.mark.parametrize("n_classes", [K, 19])
def test_the_table_gives_the_weighted_features_of_unseen_texts(n_classes):
    queries = [text.encode() for text in [*QUERIES[:9], QUERIES[9].upper(), "中文 é\n\nGoal-kick"]]
    codes = CODES if n_classes == K else np.arange(len(DATA)) % n_classes
    weights = np.random.default_rng(0).random(LOG_SIZE)
    table, intercepts, _ = trainer_of(examples_of(DATA, codes, n_classes), 0).finish(
        weights.tolist(), 10**8, 0, 1
    )
    table = _native.PhraseTable(table, n_classes, 0)
    scores = table.scores(queries, 1).reshape(len(queries), -1)[:, :-1]
    for query, row in zip(queries, scores, strict=True):
        by_byte = table.byte_scores(query).reshape(-1, n_classes)
        np.testing.assert_allclose(by_byte.sum(axis=0), row, atol=1e-3)

    both = examples_of(DATA + queries, [*codes, *[0] * len(queries)], n_classes)
    held = describe(trainer_of(both, 0), both, np.arange(len(DATA), len(both.texts)), 1)
    expected, scores = by_class(held)[..., :LOG_SIZE] @ weights, scores + intercepts
    scores -= scores.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(scores, expected, atol=0.03 * np.abs(expected).max())


def test_a_damaged_table_is_refused_or_harmless():
    table = trainer_of(examples_of(DATA[:3], [0, 1, 2]), 0).finish([1] * LOG_SIZE, 3000, 0, 1)[0]
    random, outcomes = np.random.default_rng(0), Counter()
    for _ in range(500):
        damaged = np.frombuffer(table, np.uint8).copy()
        damaged[random.integers(len(table), size=2)] = random.integers(256, size=2)
        try:
            scores = _native.PhraseTable(damaged.tobytes(), K, 0).scores(DATA[:3], 1)
            outcomes[bool(np.isfinite(scores).all())] += 1
        except ValueError:
            outcomes["refused"] += 1
    assert outcomes.keys() == {True, "refused"}


def test_the_labels_of_one_text_share_a_fold():
    examples = Examples.merge(DATA * 3, np.r_[CODES, CODES, CODES[::-1]], np.ones(3 * len(DATA)), K)
    folds = defaultdict(set)
    for text, fold in zip(examples.texts, examples.folds(5, staggered=False), strict=True):
        folds[text].add(fold)
    assert len(examples.texts) > len(DATA) == sum(map(len, folds.values()))


def test_held_out_neighbours_come_from_other_folds():
    # With so few texts, the search is exact.
    folds = np.arange(45) % 9
    rows, rest = np.flatnonzero(folds == 0), np.flatnonzero(folds)
    found = Neighbors(DATA[:45], CODES[:45], K, 1).held_out_features(
        rows, folds, np.tile(np.arange(K), (len(rows), 1)), 1
    )
    without = Neighbors([DATA[row] for row in rest], CODES[rest], K, 1)
    np.testing.assert_allclose(found, without.features([DATA[row] for row in rows], 1))


def test_newtons_method_finds_what_a_general_optimiser_does():
    random = np.random.default_rng(0)
    features = random.normal(size=(300, 4, 12)).astype(np.float32)
    features[:, 0, :6] += [0.5, 0.5, 0.5, -0.5, -0.5, -0.5]
    classes = random.permuted(np.tile(np.arange(6), (300, 1)), axis=1)[:, :4]
    choices = Choices(features, classes, np.tile([0, 0, 1, -np.inf], (300, 1)), random.random(300))
    mean, bounded = random.random(14) / 10, np.arange(0, 12, 2)

    def loss(point):
        biases = np.array([point[13], 0, point[12], 0, 0, 0])
        logs = log_softmax(features @ point[:12] + biases[classes] + choices.offsets, axis=1)
        return 5 * np.sum((point - mean) ** 2) / 2 - choices.sample_weight @ logs[:, 0]

    best = minimize(loss, mean, bounds=[(0 if i in bounded else None, None) for i in range(14)])
    found, left_out = fit_softmax(choices, np.array([2, 0]), mean, 5 * np.eye(14), bounded)
    assert found[bounded].min() == 0
    assert loss(found) == pytest.approx(best.fun, abs=0.1)
    logs = log_softmax(left_out + choices.offsets, axis=1)[:, 0]
    assert -choices.sample_weight @ logs > best.fun


def test_calibration_recovers_the_odds_that_made_the_labels():
    random, n = np.random.default_rng(0), 30_000
    scores = random.normal(size=(n, 5)) * random.lognormal(0, 0.7, (n, 1))
    leads = scores.max(axis=1) - scores.mean(axis=1)
    probabilities = 0.9 * softmax(1.2 * (1 + leads[:, None]) ** 0.4 * scores, axis=1) + 0.1 / 5
    truth = (probabilities.cumsum(axis=1) > random.random((n, 1))).argmax(axis=1)
    classes = (truth[:, None] + np.arange(5)) % 5
    choices = Choices(np.empty(0), classes, np.zeros((n, 5)), np.ones(n))
    found, _ = fit_calibration(
        np.take_along_axis(scores, classes, 1), choices, leads, 0 * leads, Prior(np.full(5, 0.2))
    )
    usual = np.quantile(leads, [0.2, 0.5, 0.8])
    np.testing.assert_allclose(found.scales(usual)[:, 0], 1.2 * (1 + usual) ** 0.4, rtol=0.1)
    assert found.noise == pytest.approx(0.1, abs=0.02)


def test_the_built_in_weights_fit_the_features():
    weights, spreads = built_in()
    assert weights.shape == spreads.shape == (N_FEATURES,)
    assert weights[NON_NEGATIVE].min() >= 0 < spreads.min()
