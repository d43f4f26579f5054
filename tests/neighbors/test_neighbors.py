import gzip
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer
from sklearn.pipeline import make_pipeline

from fastncd import NCDClassifier, NCDTransformer, NearestNeighbors, cdist, ncd
from fastncd._base.saved_state import SavedState
from fastncd.sample import load_sample

TRAIN, LABELS, TEST, _ = (list(part)[::3] for part in load_sample())


def by_distance_then_index(matrix, k):
    indices = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(matrix, indices, axis=1), indices


@pytest.mark.parametrize(
    "options",
    [{}, {"compressor": "zlib", "level": 1, "metric": "cdm", "separator": ""}],
    ids=["default", "other options"],
)
def test_neighbours_are_the_sorted_matrix(options):
    texts = TRAIN + TRAIN[:5]
    finder = NearestNeighbors(7, **options).fit(texts)
    expected = by_distance_then_index(cdist(TEST, texts, **options), 7)
    np.testing.assert_array_equal(finder.kneighbors(TEST), expected)
    np.testing.assert_array_equal(finder.kneighbors(TEST, 2, False), expected[1][:, :2])


def test_without_queries_a_text_skips_itself_but_not_its_copy():
    texts = TRAIN + TRAIN[:1]
    matrix = cdist(texts, texts)
    np.fill_diagonal(matrix, np.inf)
    found = NearestNeighbors(len(texts) - 1).fit(texts).kneighbors()
    np.testing.assert_array_equal(found, by_distance_then_index(matrix, len(texts) - 1))
    assert found[1][[0, -1], 0].tolist() == [len(TRAIN), 0]


@pytest.mark.parametrize("k", [1, 2, 5, 39])
def test_copies_and_ties_are_listed_by_position(k):
    texts = np.random.default_rng(0).choice(["ab", "cd", "ef", "ab cd", "gh", "ij kl"], 38).tolist()
    texts += ["mn", "op"]
    finder, matrix = NearestNeighbors(k).fit(texts), cdist(texts)
    assert matrix.tolist() == [[ncd(x, y) for y in texts] for x in texts]
    np.testing.assert_array_equal(finder.kneighbors(texts), by_distance_then_index(matrix, k))
    np.fill_diagonal(matrix, np.inf)
    np.testing.assert_array_equal(finder.kneighbors(), by_distance_then_index(matrix, k))


def test_too_many_neighbours():
    finder = NearestNeighbors(3).fit(TRAIN[:3])
    assert finder.kneighbors(["x"])[1].shape == (1, 3)
    with pytest.raises(ValueError, match="only 2"):
        finder.kneighbors()


def test_partial_fit_equals_fit():
    grown = NearestNeighbors().partial_fit(TRAIN[:20]).partial_fit([]).partial_fit(TRAIN[20:])
    whole = NearestNeighbors().fit(TRAIN)
    np.testing.assert_array_equal(grown.kneighbors(TEST), whole.kneighbors(TEST))


def test_parameters_set_after_fit_take_effect():
    finder = NearestNeighbors().fit(TRAIN).set_params(n_neighbors=2, metric="cdm", n_jobs=1)
    expected = by_distance_then_index(cdist(TEST, TRAIN, metric="cdm"), 2)
    np.testing.assert_array_equal(finder.kneighbors(TEST), expected)
    assert finder.corpus_.n_jobs == 1


def test_recall_is_the_share_of_true_neighbours_found():
    finder = NearestNeighbors(5, search="index", candidates=5).fit(TRAIN)
    fifth = np.sort(cdist(TEST, TRAIN), axis=1)[:, 4:5]
    assert finder.recall(TEST, 5) == np.mean(finder.kneighbors(TEST)[0] <= fifth)
    assert NearestNeighbors().fit(TRAIN[:3]).recall(TEST) == 1


@pytest.mark.parametrize("kind", [NearestNeighbors, NCDTransformer, NCDClassifier])
class TestEveryEstimator:
    def test_unfitted(self, kind):
        model = kind()
        for method in "kneighbors", "recall", "transform", "predict", "predict_proba":
            if hasattr(model, method):
                with pytest.raises(NotFittedError):
                    getattr(model, method)(TEST)

    def test_copies(self, kind):
        model = kind(3, compressor="zlib", order="symmetric").fit(TRAIN, LABELS)
        restored = kind(**model.get_params())
        restored.restore_state(SavedState(model.saved_state()))
        for copy in pickle.loads(pickle.dumps(model)), clone(model).fit(TRAIN, LABELS), restored:
            np.testing.assert_array_equal(copy.kneighbors(TEST), model.kneighbors(TEST))

    def test_restoring_checks_every_parameter(self, kind):
        state = kind(1).fit(["a", "b"], [0, 1]).saved_state()
        for name in kind().get_params():
            with pytest.raises((TypeError, ValueError), match=name):
                kind(1).set_params(**{name: [None]}).restore_state(SavedState(state))

    def test_bad_input(self, kind):
        with pytest.raises(TypeError, match=r"X\[1\]"):
            kind(1).fit(["a", None], [0, 1])
        with pytest.raises(TypeError, match="not one text"):
            kind(1).fit(["a", "b"], [0, 1]).kneighbors("ab")
        with pytest.raises(ValueError, match="at least one"):
            kind(1).fit([], [])
        with pytest.raises(ValueError, match="bz2"):
            kind(1, compressor="bz2", search="index").fit(["a"], [0])
        for k in 0, 1.5, True, "many":
            with pytest.raises((TypeError, ValueError), match="n_neighbors"):
                kind(k).fit(["a", "b"], [0, 1])

    def test_old_texts_are_compressed_once(self, kind):
        seen = []

        def length(data):
            seen.append(data)
            return len(gzip.compress(data))

        model = kind(1, compressor=length).fit(["old one", "old two"], [0, 1])
        model.partial_fit(["new"], [1]).kneighbors(["a"])
        model.kneighbors(["b"])
        assert seen.count(b"old one") == seen.count(b"new") == 1


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_graph_is_what_scikit_learn_builds_from_the_matrix(mode):
    # A little of the index breaks ties in distance as we do.
    nudge = 1e-10 * np.arange(len(TRAIN))
    theirs = KNeighborsTransformer(n_neighbors=4, mode=mode, metric="precomputed")
    ours = NCDTransformer(4, mode=mode)
    pairs = [
        (ours.fit_transform(iter(TRAIN)), theirs.fit_transform(cdist(TRAIN, TRAIN) + nudge)),
        (ours.transform(TEST), theirs.transform(cdist(TEST, TRAIN) + nudge)),
    ]
    for graph, expected in pairs:
        np.testing.assert_array_equal(graph.indices, expected.indices)
        np.testing.assert_allclose(graph.toarray(), expected.toarray(), atol=1e-7)
    assert len(ours.get_feature_names_out()) == len(TRAIN)
    assert ours.transform([]).shape == (0, len(TRAIN))


@pytest.mark.filterwarnings("error")
def test_the_graph_feeds_scikit_learn():
    nearest = by_distance_then_index(cdist(TEST, TRAIN), 3)[1]
    sizes = np.array([len(text) for text in TRAIN], float)
    regressor = make_pipeline(NCDTransformer(3), KNeighborsRegressor(3, metric="precomputed"))
    np.testing.assert_allclose(regressor.fit(TRAIN, sizes).predict(TEST), sizes[nearest].mean(1))

    classifier = make_pipeline(NCDTransformer(1), KNeighborsClassifier(1, metric="precomputed"))
    predicted = classifier.fit(TRAIN, LABELS).predict(TEST)
    assert predicted.tolist() == [LABELS[index] for index in nearest[:, 0]]

    texts = [text + end for text in TRAIN[:3] for end in ("", "!", " Yes.")] + TRAIN[3:4]
    clusters = make_pipeline(NCDTransformer(3), DBSCAN(0.3, min_samples=2, metric="precomputed"))
    assert clusters.fit_predict(texts).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2, -1]


def test_a_negative_distance_stays_in_the_graph_as_zero():
    graph = NCDTransformer(1, compressor=lambda data: 100 - len(data)).fit_transform(["a", "bb"])
    assert graph.nnz == 4
    assert not graph.data.any()
