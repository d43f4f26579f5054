"""The options that docs/migration.md gives, against the tools that they stand in for."""

import gzip
import zlib

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from fastncd import NCDClassifier, NCDTransformer, NearestNeighbors, cdist
from fastncd.sample import load_sample

TRAIN, NAMES, TEST, _ = (list(part) for part in load_sample())
TRAIN, NAMES = TRAIN[:70], NAMES[:70]
LABELS = np.unique(NAMES, return_inverse=True)[1].tolist()
MAJORITY = {"weights": "uniform", "tie_break": "nearest"}


def rival(name):
    return pytest.importorskip(name, reason=f"pip install --no-deps {name}")


def untied(k, **options):
    """Queries whose nearest k are in one order only: the rivals' sorts leave ties to chance."""
    nearest = np.sort(cdist(TEST, TRAIN, **options))[:, : k + 1]
    queries = [text for text, row in zip(TEST, nearest, strict=True) if np.diff(row).all()]
    assert len(queries) >= 10
    return queries[:20]


def test_the_papers_script():
    def size(text):
        return len(gzip.compress(text.encode()))

    expected = [
        [(size(f"{x} {y}") - min(size(x), size(y))) / max(size(x), size(y)) for y in TRAIN]
        for x in TEST[:20]
    ]
    assert cdist(TEST[:20], TRAIN, compressor="gzip").tolist() == expected
    queries = untied(2, compressor="gzip")
    two = np.array(LABELS)[np.argsort(cdist(queries, TRAIN, compressor="gzip"))[:, :2]]
    model = NCDClassifier(2, compressor="gzip", weights="uniform", tie_break="random")
    chosen = model.fit(TRAIN, LABELS).predict(queries)[:, None] == two
    assert chosen.any(axis=1).all()
    assert not chosen.all(axis=0).any()


def test_molzip_classifier():
    queries, classify = untied(4, compressor="gzip"), rival("molzip").classifier.classify
    expected = [classify(text, TRAIN, np.c_[LABELS], 4)[0] for text in queries]
    model = NCDClassifier(4, compressor="gzip", **MAJORITY).fit(TRAIN, LABELS)
    assert model.predict(queries).tolist() == expected


def test_molzip_regressor():
    queries, regress = untied(4, compressor="gzip"), rival("molzip").regressor.regress
    targets = np.random.default_rng(0).random(len(TRAIN))
    expected = [regress(text, TRAIN, np.c_[targets], 4)[0] for text in queries]
    model = make_pipeline(
        NCDTransformer(4, compressor="gzip"), KNeighborsRegressor(4, metric="precomputed")
    )
    np.testing.assert_allclose(model.fit(TRAIN, targets).predict(queries), expected)


def test_molzip_graph():
    get_knn = rival("molzip").knn_graph.get_knn
    expected = [[edge[2] for edge in get_knn((text, 0), TRAIN, 3)] for text in TRAIN[:10]]
    distances, _ = NearestNeighbors(3, compressor="gzip").fit(TRAIN).kneighbors(TRAIN[:10])
    assert distances.tolist() == expected


@pytest.mark.parametrize("balanced", [False, True])
def test_ncd_classifier(balanced):
    queries = untied(3, compressor="zlib")
    theirs = rival("ncd_classifier").NCDClassifier(label_frequency_weighting=balanced)
    expected = np.array([theirs.fit(TRAIN, LABELS).predict_single(text) for text in queries])
    weight = "balanced" if balanced else None
    ours = NCDClassifier(3, compressor="zlib", class_weight=weight, **MAJORITY).fit(TRAIN, LABELS)
    votes = ours.vote(queries)
    comparable = ~(votes.tied & balanced)
    assert comparable.sum() >= 10
    np.testing.assert_array_equal(ours.classes_[votes.winners][comparable], expected[comparable])
    distances = theirs.calculate_distances_to_train_data(TRAIN, queries[0])
    assert cdist(queries[:1], TRAIN, compressor="zlib")[0].tolist() == distances


def test_textdistance():
    zlib_ncd, texts = rival("textdistance").zlib_ncd, [*TRAIN[:8], "", "héllo"]
    options = {"separator": "", "order": "symmetric"}
    found = cdist(texts, compressor=lambda data: len(zlib.compress(data)) - 2, **options)
    assert found.tolist() == [[zlib_ncd(x, y) for y in texts] for x in texts]

    sizes = np.array([len(zlib.compress(text.encode())) for text in texts])
    larger = np.maximum.outer(sizes, sizes)
    native = cdist(texts, compressor="zlib", **options)
    np.testing.assert_allclose(native * larger / (larger - 2), found)
