"""The class models beside the plain Python way, and the mixture beside the character SVM."""

import itertools
import zlib
from collections import defaultdict

import pytest
import zstandard

from fastncd import CrossEntropyClassifier, MixtureClassifier, load, save
from fastncd.baselines import make_baseline

CORPORA = ["sample", "banking77", "r8"]


def class_texts(data):
    by_label = defaultdict(list)
    for text, label in zip(data.train_texts, data.train_labels, strict=True):
        by_label[label].append(text.encode())
    return [b" ".join(texts) for texts in by_label.values()]


def zstandard_loop(data):
    """One level-9 dictionary a class, prepared once."""
    compressors = [
        zstandard.ZstdCompressor(
            level=9, dict_data=zstandard.ZstdCompressionDict(text, zstandard.DICT_TYPE_RAWCONTENT)
        )
        for text in class_texts(data)
    ]

    def predict(texts):
        return [min(compressors, key=lambda c: len(c.compress(t))) for t in map(str.encode, texts)]

    predict(["The first call prepares each dictionary."])
    return predict


def zlib_loop(data):
    """One stream a class, copied for each text."""
    streams = [zlib.compressobj(9) for _ in set(data.train_labels)]
    for stream, text in zip(streams, class_texts(data), strict=True):
        stream.compress(text + b" ")

    def length(stream, text):
        return len(stream.compress(text) + stream.flush())

    return lambda texts: [[length(s.copy(), text.encode()) for s in streams] for text in texts]


def fitted(data, compressor, n_jobs):
    model = CrossEntropyClassifier(compressor, n_jobs=n_jobs)
    return model.fit(data.train_texts, data.train_labels).predict


def race_predictions(race, case, predictors, texts):
    contenders = {name: lambda f=predict: f(texts) for name, predict in predictors.items()}
    race(f"{case}, batch of {len(texts):,}", contenders, items=len(texts))


@pytest.mark.parametrize("name", CORPORA)
def test_ppm_and_zstd(race, dataset, name):
    data = dataset(name)
    predictors = {
        "python-zstandard loop": zstandard_loop(data),
        "zstd, one thread": fitted(data, "zstd", 1),
        "zstd": fitted(data, "zstd", -1),
        "ppm, one thread": fitted(data, "ppm", 1),
        "ppm": fitted(data, "ppm", -1),
    }
    race_predictions(race, name, predictors, data.test_texts[:1000])


@pytest.mark.parametrize("name", CORPORA)
def test_gzip(race, dataset, name):
    data = dataset(name)
    predictors = {
        "compressobj.copy() loop": zlib_loop(data),
        "gzip, one thread": fitted(data, "gzip", 1),
        "gzip": fitted(data, "gzip", -1),
    }
    race_predictions(race, name, predictors, data.test_texts[:200])


@pytest.mark.parametrize("name", ["sample", "trec", "thucnews"])
def test_fit_and_predict(race, dataset, name):
    """benches/accuracy.py times the larger corpora."""
    texts, labels, queries, _ = dataset(name)
    models = {
        "char-svm, fit and predict": make_baseline("char", "svm"),
        "mixture": MixtureClassifier(),
        "ppm": CrossEntropyClassifier(),
    }
    race(name, {k: lambda m=m: m.fit(texts, labels).predict(queries) for k, m in models.items()})


@pytest.mark.parametrize("size", [10, 1_000, 100_000])
@pytest.mark.parametrize("name", ["sample", "banking77"])
def test_batches(race, dataset, name, size):
    """benches/against_fasttext.py times the same models beside fastText."""
    texts, labels, queries, _ = dataset(name)
    models = {
        "tfidf-svm, one thread": make_baseline("tfidf", "svm"),
        "mixture": MixtureClassifier(n_jobs=1),
        "compact": MixtureClassifier(compact=True, n_jobs=1),
    }
    predictors = {key: model.fit(texts, labels).predict for key, model in models.items()}
    # A test set with fewer rows is repeated. No model remembers a text from row to row.
    batch = list(itertools.islice(itertools.cycle(queries), size))
    race_predictions(race, name, predictors, batch)


@pytest.mark.parametrize("job", ["one text", "load"])
@pytest.mark.parametrize("name", ["sample", "trec"])
def test_one_text_and_loading(race, dataset, name, job, tmp_path):
    texts, labels, queries, _ = dataset(name)
    models = {
        "char-svm": make_baseline("char", "svm").fit(texts, labels),
        "mixture": MixtureClassifier().fit(texts, labels),
        "compact": MixtureClassifier(compact=True).fit(texts, labels),
        "ppm": CrossEntropyClassifier().fit(texts, labels),
    }
    if job == "one text":
        race_predictions(race, name, {k: model.predict for k, model in models.items()}, queries[:1])
        return
    for method, model in models.items():
        save(model, tmp_path / method)
    race(f"{name}, load", {method: lambda m=method: load(tmp_path / m) for method in models})
