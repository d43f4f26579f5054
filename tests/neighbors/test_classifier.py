import gzip
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from fastncd import NCDClassifier
from fastncd._base.labels import encode_targets
from fastncd._base.saved_state import SavedState
from fastncd.distance.corpus import Corpus
from fastncd.neighbors import choose_k, classifier
from fastncd.neighbors.training_labels import TrainingLabels
from fastncd.neighbors.voting import TIE_BREAKS, WEIGHTS, SettledBy
from fastncd.preprocessing import TextCleaner
from fastncd.sample import load_sample

TRAIN, LABELS, TEST, TRUTH = (list(part)[::2] for part in load_sample())


def topic(name, count, seed, own=0.9):
    """Texts that draw a share of their words from the topic's own, and the rest from everyone's."""
    rng = random.Random(f"{name} {seed}")

    def word():
        source = random.Random(f"{name if rng.random() < own else ''} {rng.randrange(25)}")
        return "".join(source.choices("abcdefghijklmnopqrstuvwxyz", k=6))

    return [" ".join(word() for _ in range(14)) for _ in range(count)]


def test_one_neighbour_is_the_papers_loop():
    def size(text):
        return len(gzip.compress(text.encode()))

    def distance(x, y):
        return (size(f"{x} {y}") - min(size(x), size(y))) / max(size(x), size(y))

    matrix = np.array([[distance(x, y) for y in TRAIN] for x in TEST[:15]])
    found = NCDClassifier(1).fit(TRAIN, LABELS).predict(TEST[:15])
    for label, row in zip(found, matrix, strict=True):
        assert label in np.array(LABELS)[row == row.min()]


@pytest.mark.parametrize("tie_break", TIE_BREAKS)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_decisions_are_consistent(weights, tie_break):
    model = NCDClassifier(4, weights=weights, tie_break=tie_break).fit(TRAIN, LABELS)
    queries = TEST[:20]
    predicted = model.predict(queries).tolist()
    assert model.classes_[model.predict_proba(queries).argmax(axis=1)].tolist() == predicted
    assert [model.predict([text])[0] for text in queries] == predicted
    # The labels' names matter only in a tie that nothing else can break.
    named = model.vote(queries).settled_by != SettledBy.FIRST_LABEL
    if tie_break == "random":
        named = ~model.vote(queries).tied
    numbers = {label: -code for code, label in enumerate(model.classes_)}
    model.fit(TRAIN, [numbers[label] for label in LABELS])
    assert (model.predict(queries) == [numbers[label] for label in predicted])[named].all()


@pytest.mark.parametrize(("weights", "label"), [("linear", 0), ("distance", 0), ("uniform", 1)])
def test_an_identical_neighbour_decides_alone(weights, label):
    texts = [TRAIN[0] + end for end in ("", ".", "!", "?", ";")] + TRAIN[1:3]
    model = NCDClassifier(5, weights=weights).fit(texts, [0, 1, 1, 1, 1, 2, 2])
    assert model.predict(texts[:1]) == [label]


@pytest.mark.parametrize("weights", WEIGHTS)
def test_equal_and_empty_texts_give_no_nan(weights):
    model = NCDClassifier(3, weights=weights).fit([""] * 4, list("abbc"))
    np.testing.assert_allclose(model.predict_proba(["", "x"]), [[1 / 4, 2 / 4, 1 / 4]] * 2)
    assert model.predict([]).shape == (0,)
    assert model.predict_proba([]).shape == (0, 3)


def test_blocks_change_nothing(monkeypatch):
    model = NCDClassifier(3).fit(TRAIN, LABELS)
    whole, reports = model.vote(TEST), []
    monkeypatch.setattr(classifier, "_BLOCK", 20)
    pieces = model.vote(iter(TEST), progress=lambda done, total: reports.append(done / total))
    np.testing.assert_equal(vars(pieces), vars(whole))
    np.testing.assert_array_equal((whole.distances, whole.indices), model.kneighbors(TEST))
    assert reports == sorted(reports)
    assert reports[0] < reports[-1] == 1


def test_many_threads_share_a_model():
    model = NCDClassifier(3).fit(TRAIN, LABELS)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda text: model.predict([text])[0], TEST))
    assert found == model.predict(TEST).tolist()


def test_balanced_weights_rescue_a_small_class():
    texts, labels = topic("big", 12, 0) + topic("small", 3, 0), ["big"] * 12 + ["small"] * 3
    queries = topic("small", 10, 1)

    def found(class_weight):
        model = NCDClassifier(9, weights="uniform", class_weight=class_weight)
        return model.fit(texts, labels).predict_proba(queries)[:, 1]

    np.testing.assert_allclose(found(None), 3 / 9)
    np.testing.assert_allclose(found("balanced"), 2 / 3)
    np.testing.assert_allclose(found({"small": 4}), 2 / 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 3}, "only 2 training texts"),
        ({"weights": "heavy"}, "weights must be one of"),
        ({"tie_break": "oracle"}, "tie_break must be one of"),
        ({"class_weight": "even"}, "class_weight must be"),
        ({"class_weight": {"a": -1}}, "positive"),
        ({"class_weight": {"A": 2}}, "'A', which is not a label"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_parameters_fail_at_fit(options, message):
    with pytest.raises(ValueError, match=message):
        NCDClassifier(**options).fit(["x", "y"], ["a", "b"])


def test_float_targets_are_refused():
    with pytest.raises(ValueError, match="a float"):
        NCDClassifier().fit(["x", "y"], [0.2, 0.7])


@pytest.fixture
def searches(monkeypatch):
    """The queries of every search made."""
    made, search = [], Corpus.ballots

    def record(self, queries, *args, **kwargs):
        made.append(queries)
        return search(self, queries, *args, **kwargs)

    monkeypatch.setattr(Corpus, "ballots", record)
    return made


class TestAutomaticK:
    @pytest.mark.parametrize("weights", WEIGHTS)
    @pytest.mark.parametrize("seed", range(3))
    def test_twelve_against_three(self, weights, seed):
        texts = topic("big", 12, seed) + topic("small", 3, seed)
        model = NCDClassifier(weights=weights).fit(texts, ["big"] * 12 + ["small"] * 3)
        assert model.n_neighbors_ <= 3
        assert model.score(topic("small", 20, "test"), ["small"] * 20) >= 0.9

    @pytest.mark.parametrize("labels", [["a"], ["a", "b"], ["a", "a"], ["a", "b", "c"]])
    def test_tiny_sets(self, labels):
        texts = TRAIN[: len(labels)]
        model = NCDClassifier().fit(texts, labels)
        assert model.n_neighbors_ == 1
        assert model.predict(texts).tolist() == labels

    def test_a_class_of_one_text_survives(self):
        texts = topic("big", 20, 0) + topic("small", 1, 0)
        model = NCDClassifier(weights="uniform").fit(texts, [0] * 20 + [1])
        assert model.score(topic("small", 20, 1), [1] * 20) > 0.7

    @pytest.mark.parametrize("copies", [1, 2])
    def test_noisy_labels_call_for_many_neighbours_even_with_duplicates(self, copies):
        texts = topic("a", 60, 0) + topic("b", 60, 0)
        labels = [(row < 60) ^ (row % 4 == 0) for row in range(120)]
        model = NCDClassifier(weights="uniform").fit(texts * copies, labels * copies)
        assert model.n_neighbors_ >= 10

    def test_clear_evidence_calls_for_few(self):
        texts = [text for name in range(40) for text in topic(name, 2, 0)]
        labels = [name % 2 for name in range(40) for _ in range(2)]
        assert NCDClassifier(weights="uniform").fit(texts, labels).n_neighbors_ <= 2

    def test_identical_texts(self):
        assert NCDClassifier().fit(["same"] * 1000, [0, 1] * 500).predict(["same"]) == [0]

    def test_one_bounded_stratified_search_whatever_the_names(self, monkeypatch, searches):
        monkeypatch.setattr(choose_k, "_MAX_SAMPLE", 20)
        rare = topic("rare", 4, 0)
        texts, labels = topic("common", 196, 0) + rare, np.repeat([0, 1], [196, 4])
        NCDClassifier().fit(texts, labels)
        NCDClassifier(n_jobs=1).fit(texts, 1 - labels)
        NCDClassifier(random_state=1).fit(texts, labels)
        first, renamed, reseeded = searches
        assert first == renamed != reseeded
        assert len(first) == 20
        assert sum(text.decode() in rare for text in first) >= 2

    def test_slow_searches_are_cut_short(self, searches):
        texts, labels = [f"{row} " * 5 for row in range(40_000)], [0, 1] * 20_000
        assert NCDClassifier(compressor=len).fit(texts, labels).n_neighbors_ == 15
        assert not searches

    def test_an_explicit_k_searches_nothing(self, searches):
        assert NCDClassifier(7).fit(TRAIN, LABELS).n_neighbors_ == 7
        assert not searches

    def test_the_score_is_scikit_learns(self):
        rng = np.random.default_rng(0)
        truth, predicted, weights = rng.integers(0, 4, 99), rng.integers(0, 4, 99), rng.random(99)
        expected = accuracy_score(truth, predicted, sample_weight=weights)
        expected += f1_score(truth, predicted, average="macro", sample_weight=weights)
        labels = TrainingLabels(encode_targets(truth, 99), weights)
        votes = SimpleNamespace(winners=predicted, confidence=None)
        assert labels.score(votes, truth, weights) == pytest.approx(expected / 2)


class TestPartialFit:
    @pytest.mark.parametrize("k", [3, "auto"])
    def test_equals_fit_when_classes_come_late(self, k):
        labels, texts = zip(*sorted(zip(LABELS, TRAIN, strict=True), reverse=True), strict=True)
        grown = NCDClassifier(k, class_weight="balanced")
        for part in slice(1), slice(1, 1), slice(1, 40), slice(40, None):
            grown.partial_fit(texts[part], labels[part])
        whole = NCDClassifier(k, class_weight="balanced").fit(texts, labels)
        np.testing.assert_array_equal(grown.classes_, whole.classes_)
        np.testing.assert_array_equal(grown.predict_proba(TEST), whole.predict_proba(TEST))

    def test_small_batches_do_not_choose_k_again(self, searches):
        NCDClassifier().fit(TRAIN, LABELS).partial_fit(TEST[:2], TRUTH[:2])
        assert len(searches) == 1

    def test_declared_classes_get_a_column(self):
        model = NCDClassifier(class_weight="balanced").partial_fit(["x"], [5], classes=[9, 5, 1])
        assert model.predict_proba(["y"]).tolist() == [[0, 1, 0]]

    @pytest.mark.parametrize(("texts", "labels"), [(["x", None], ["a", "b"]), (["x"], [1])])
    def test_a_refused_batch_changes_nothing(self, texts, labels):
        model = NCDClassifier(3).fit(TRAIN, LABELS)
        before = pickle.dumps(model)
        with pytest.raises((TypeError, ValueError)):
            model.partial_fit(texts, labels)
        assert pickle.dumps(model) == before


class TestSaving:
    def test_restoring_keeps_k_and_seed_without_a_search(self, searches):
        model = NCDClassifier(weights="uniform", tie_break="random", random_state=None)
        restored = NCDClassifier(**model.fit(TRAIN, LABELS).get_params())
        restored.restore_state(SavedState(model.saved_state()))
        assert len(searches) == 1
        np.testing.assert_array_equal(restored.predict_proba(TEST), model.predict_proba(TEST))

    @pytest.mark.parametrize("junk", [None, -1, "x", [], [3.5], 2**40, np.zeros(3)], ids=repr)
    @pytest.mark.parametrize("key", ["texts", "classes", "codes", "seed", "chosen_k", "chosen_at"])
    def test_a_damaged_state_is_refused(self, key, junk):
        state = NCDClassifier().fit(TRAIN[:5], LABELS[:5]).saved_state()
        with pytest.raises(ValueError, match=r"saved|classes"):
            NCDClassifier().restore_state(SavedState(state | {key: junk}))


@pytest.mark.filterwarnings("error")
class TestScikitLearn:
    def test_cross_validation_goes_by_position(self):
        folds = StratifiedKFold(3)
        texts, labels = np.array(TRAIN), np.array(LABELS)
        expected = [
            np.mean(NCDClassifier(3).fit(texts[a], labels[a]).predict(texts[b]) == labels[b])
            for a, b in folds.split(texts, labels)
        ]
        shuffled = pd.Series(TRAIN, index=np.random.default_rng(0).permutation(len(TRAIN)))
        for column in TRAIN, shuffled:
            assert cross_val_score(NCDClassifier(3), column, LABELS, cv=3).tolist() == expected

    def test_a_grid_search_in_two_processes(self):
        model = make_pipeline(TextCleaner(lowercase=True), NCDClassifier())
        grid = {"ncdclassifier__n_neighbors": [1, 5]}
        serial, parallel = (
            GridSearchCV(model, grid, cv=2, n_jobs=n_jobs, error_score="raise").fit(TRAIN, LABELS)
            for n_jobs in (1, 2)
        )
        assert parallel.best_score_ == serial.best_score_
        assert parallel.predict(TEST).tolist() == serial.predict(TEST).tolist()

    @pytest.mark.parametrize("ensemble", [True, False])
    def test_calibration(self, ensemble):
        texts, labels = topic("a", 15, 0) + topic("b", 15, 0), ["a"] * 15 + ["b"] * 15
        model = CalibratedClassifierCV(NCDClassifier(), cv=3, ensemble=ensemble).fit(texts, labels)
        assert model.predict_proba(topic("b", 5, 1))[:, 1].min() > 0.7


@pytest.mark.parametrize(("name", "right"), [("r8", 1996), ("ohsumed", 1476)])
def test_the_papers_accuracy(corpus, name, right):
    model = NCDClassifier(1, compressor="gzip").fit(*corpus(name, "train"))
    texts, labels = corpus(name, "test")
    assert np.sum(model.predict(texts) == labels) == right
