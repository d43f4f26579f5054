import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from fastncd import load, save
from fastncd.baselines import make_baseline, tuning_grid
from fastncd.baselines.names import FEATURES, MODELS
from fastncd.sample import load_sample

TEXTS, LABELS, TEST_TEXTS, TEST_LABELS = load_sample()
TEN = [row for label in ("money", "space") for row in np.flatnonzero(np.array(LABELS) == label)[:5]]
VECTORS = {"tea": [3.0, 0.0], "wine": [0.0, -4.0], "Tea": [-1.0, 0.0], "café": [1.0, 1.0]}


def glove(vectors):
    return "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in vectors.items()).encode()


@pytest.fixture(scope="module")
def vectors_file(tmp_path_factory):
    words = TfidfVectorizer().fit(TEXTS).get_feature_names_out()
    rows = np.random.default_rng(0).normal(size=(len(words), 20)).round(3)
    path = tmp_path_factory.mktemp("vectors") / "random.txt"
    path.write_bytes(glove(dict(zip(words, rows, strict=True))))
    return path


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("features", FEATURES)
def test_every_pairing_learns_ten_rows(features, model, vectors_file, recwarn):
    texts, labels = [TEXTS[row] for row in TEN], [LABELS[row] for row in TEN]
    vectors = vectors_file if features == "vectors" else None
    baseline = clone(make_baseline(features, model, vectors=vectors)).fit(texts, labels)
    assert baseline.predict(texts).tolist() == labels

    queries = [*TEST_TEXTS[:8], "", "zzzz", b"\xff raw"]
    table = baseline.predict_proba(queries)
    np.testing.assert_allclose(table.sum(axis=1), 1)
    assert baseline.classes_[table.argmax(axis=1)].tolist() == baseline.predict(queries).tolist()
    alone = np.vstack([baseline.predict_proba([query]) for query in queries])
    np.testing.assert_array_equal(alone, table)
    copy = pickle.loads(pickle.dumps(baseline))
    np.testing.assert_array_equal(copy.predict_proba(queries), table)
    shown = UserWarning | FutureWarning
    assert not [str(warning.message) for warning in recwarn if issubclass(warning.category, shown)]


@pytest.mark.parametrize(
    ("features", "options"),
    [("tfidf", {"ngram_range": (1, 2)}), ("char", {"analyzer": "char_wb", "ngram_range": (1, 5)})],
)
def test_svm_is_the_plain_scikit_learn_recipe(features, options):
    plain = make_pipeline(TfidfVectorizer(sublinear_tf=True, **options), LinearSVC(random_state=0))
    ours = make_baseline(features, "svm").fit(TEXTS, LABELS)
    plain.fit(TEXTS, LABELS)
    np.testing.assert_allclose(*(model.decision_function(TEST_TEXTS) for model in (ours, plain)))
    assert ours.predict(TEST_TEXTS).tolist() == plain.predict(TEST_TEXTS).tolist()


@pytest.mark.parametrize(("features", "figure"), [("tfidf", 0.886), ("char", 0.852)])
def test_svm_on_trec(corpus, features, figure):
    baseline = make_baseline(features, "svm").fit(*corpus("trec", "train"))
    assert baseline.score(*corpus("trec", "test")) >= figure


def test_words_keep_their_vowel_signs():
    baseline = make_baseline("counts", "nb").fit(["हिंदी किताब", "தமிழ்"], [0, 1])
    assert set(baseline["features"].vocabulary_) == {"हिंदी", "किताब", "தமிழ்"}


def test_word_vectors_are_a_normalised_sum_that_outlives_the_file(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_bytes(glove(VECTORS))
    baseline = make_baseline("vectors", "nb", vectors=path).fit(["tea", "wine"], [0, 1])
    path.unlink()
    rows = baseline[:-1].transform(["tea, WINE!", "Tea", "unknown", "", "café café"])
    np.testing.assert_allclose(rows, [[0.6, -0.8], [-1, 0], [0, 0], [0, 0], [0.5**0.5] * 2])


def test_refusals_name_the_cause(vectors_file):
    with pytest.raises(ValueError, match="features must be one of counts"):
        make_baseline("bert")
    with pytest.raises(ValueError, match="vectors-svm needs a GloVe"):
        make_baseline("vectors", "svm")
    with pytest.raises(ValueError, match="does not apply to tfidf-svm"):
        make_baseline("tfidf", "svm", vectors=vectors_file)
    with pytest.raises(FileNotFoundError):
        make_baseline("vectors", vectors=vectors_file.with_name("absent.txt"))
    with pytest.raises(ValueError, match="no word of the training texts is in"):
        make_baseline("vectors", vectors=vectors_file).fit(["天气", "足球"], [0, 1])
    with pytest.raises(ValueError, match="use the char features"):
        make_baseline().fit(["a", "?"], [0, 1])
    with pytest.raises(TypeError, match=r"X\[1\] must be str or bytes, not nan"):
        make_baseline().fit(["tea", float("nan")], [0, 1])
    with pytest.raises(ValueError, match="an SVM needs two classes"):
        make_baseline("tfidf", "svm").fit(["tea", "wine"], ["x", "x"])
    with pytest.raises(ValueError, match="from 1 to the 2 training rows"):
        make_baseline("tfidf", "knn", n_neighbors=3).fit(["tea", "wine"], [0, 1])


@pytest.mark.parametrize("model", MODELS)
def test_the_grid_starts_at_the_default_and_sets_a_real_parameter(model):
    name, values = tuning_grid("tfidf", model)

    def value_in(baseline):
        return baseline["model"].get_params()[name]

    assert value_in(make_baseline("tfidf", model)) == values[0]
    assert value_in(make_baseline("tfidf", model, **{name: values[1]})) == values[1]


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
def test_logistic_is_the_plain_scikit_learn_recipe():
    vectorizer = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    plain = OneVsRestClassifier(LogisticRegression(C=30, tol=1e-9, max_iter=1000))
    plain = make_pipeline(vectorizer, plain).fit(TEXTS, LABELS)
    ours = make_baseline("tfidf", "logistic", tol=1e-9).fit(TEXTS, LABELS)
    tables = (model.predict_proba(TEST_TEXTS) for model in (ours, plain))
    np.testing.assert_allclose(*tables, atol=1e-4)


PAIRS = [f"{a} {b}" for a, b in zip(TEXTS[:40], TEXTS[40:80], strict=True)]
TAGS = [sorted({a, b, "all"}) for a, b in zip(LABELS[:40], LABELS[40:80], strict=True)]


@pytest.mark.parametrize("model", MODELS)
def test_several_labels_are_learned_and_saved_by_name(model, tmp_path):
    baseline = make_baseline("counts", model).fit(PAIRS, TAGS)
    save(baseline, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.classes_.tolist() == sorted({"all", *LABELS[:80]})
    assert loaded.score(PAIRS, TAGS) > 0.8
    labels, probabilities = loaded.predict_labels(TEST_TEXTS)
    assert labels == baseline.predict(TEST_TEXTS)
    top, top_probabilities = loaded.predict_top(TEST_TEXTS, 1)
    assert top.tolist() == [own[:1] for own in labels]
    assert top_probabilities.tolist() == [own[:1] for own in probabilities]
    assert baseline.fit(TEXTS[:40], LABELS[:40]).predict(["a text"]).shape == (1,)


@pytest.mark.filterwarnings("ignore:Label .* is present in all")
def test_several_labels_are_one_against_the_rest():
    texts, matrix = [*PAIRS, "nothing"], MultiLabelBinarizer().fit_transform([*TAGS, []])
    vectorizer = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    plain = make_pipeline(vectorizer, OneVsRestClassifier(LinearSVC(random_state=0)))
    ours = make_baseline("tfidf", "svm")
    np.testing.assert_array_equal(*(m.fit(texts, matrix).predict(TEXTS) for m in (ours, plain)))


def test_too_many_labels_for_memory_are_refused_at_once(monkeypatch):
    monkeypatch.setattr("fastncd._native.available_memory", lambda: 1 << 25)
    with pytest.raises(MemoryError, match="each of 40 labels"):
        make_baseline("hashing", "svm").fit(PAIRS, [[row] for row in range(40)])
