"""The adapter for fastText, beside the package itself where that is installed."""

import pickle
import random

import numpy as np
import pytest

import fastncd
from fastncd.compat import fasttext

WORDS = {"drink": "red wine", "plant": "green grass", "café": "corner table"}


def write(path, count, *, most=1, prefix="__label__"):
    draw, lines = random.Random(count), []
    for _ in range(count):
        names = sorted({*draw.choices(list(WORDS), [5, 3, 2], k=draw.randint(1, most))})
        words = " ".join(WORDS[name] for name in names)
        lines.append(f"{' '.join(prefix + name for name in names)} {words} {draw.randrange(9)}\n")
    path.write_text("".join(lines), "utf-8")
    return str(path)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    real = pytest.importorskip("fasttext")
    train = write(tmp_path_factory.mktemp("fasttext") / "train.txt", 200)
    # With fewer threads, fastText leaves a part of its matrix uninitialised, and may stop at a NaN.
    options = {"epoch": 50, "lr": 1.0, "dim": 10, "thread": 11, "verbose": 0, "min_count": 1}
    return [package.train_supervised(train, **options) for package in (fasttext, real)]


def shape_of(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape
    return type(value), [*map(shape_of, value)] if isinstance(value, list | tuple) else None


@pytest.mark.parametrize(("k", "threshold"), [(1, 0.0), (2, 0.0), (9, 0.0), (-1, 0.5), (2, 1.5)])
def test_predict_has_fasttexts_shapes(models, k, threshold):
    texts = ["red wine 1", "__label__drink green grass 2"]
    ours, theirs = (model.predict(texts, k, threshold) for model in models)
    assert shape_of(ours) == shape_of(theirs)
    assert [labels[:1] for labels in ours[0]] == [labels[:1] for labels in theirs[0]]
    # fastText's own call for one text fails under NumPy 2.
    labels, probabilities = models[0].predict(texts[1], k=k, threshold=threshold)
    assert (labels, probabilities.dtype) == (tuple(ours[0][1]), np.float64)
    np.testing.assert_allclose(probabilities, ours[1][1], rtol=1e-6)


@pytest.mark.parametrize(("k", "threshold"), [(1, 0.0), (3, 0.0), (-1, 0.5), (1, 1.5)])
def test_scores_are_counted_as_fasttext_counts(models, tmp_path, k, threshold):
    lines = [
        "__label__drink red wine 1",
        "red wine 2 __label__plant __label__café",
        "__label__plant __label__plant __label__new green grass 3\r",
        "__label__new red wine",
        "no label, not even x__label__drink",
        "",
    ]
    (path := tmp_path / "test.txt").write_bytes("\n".join(lines).encode())
    for method in "test", "test_label":
        np.testing.assert_equal(*(getattr(m, method)(str(path), k, threshold) for m in models))


def test_labels_come_commonest_first(models):
    np.testing.assert_equal(*(model.get_labels(include_freq=True) for model in models))


def test_a_model_of_fasttext_itself_is_refused(models, tmp_path):
    models[1].save_model(str(tmp_path / "model.bin"))
    with pytest.raises(ValueError, match="model of fastText itself"):
        fasttext.load_model(tmp_path / "model.bin")


@pytest.mark.parametrize("most", [1, 3])
@pytest.mark.parametrize("prefix", ["__label__", "#"])
def test_a_program_from_training_to_loading(tmp_path, most, prefix):
    train = write(tmp_path / "train.txt", 200, most=most, prefix=prefix)
    model = fasttext.train_supervised(input=train, label=prefix, wordNgrams=2, loss="ova")
    assert (model.wordNgrams, model.lr) == (2, None)
    assert set(model.words[:2]) == {"red", "wine"}
    model.quantize(input=train, retrain=True)
    model.save_model(tmp_path / "model.ftz")
    loaded = fasttext.load_model(tmp_path / "model.ftz")
    assert loaded.is_quantized()
    assert loaded.labels == [prefix + name for name in WORDS]
    test = write(tmp_path / "test.txt", 30, most=most, prefix=prefix)
    assert loaded.test(test, k=-1, threshold=0.5) == (30, 1, 1)
    assert pickle.loads(pickle.dumps(loaded)).predict("red wine")[0] == (f"{prefix}drink",)
    assert fastncd.load(tmp_path / "model.ftz").classes_.tolist() == sorted(WORDS)


def test_any_saved_classifier_loads(tmp_path):
    fastncd.save(fastncd.NCDClassifier(1).fit(list(WORDS.values()), [1, 2, 3]), tmp_path / "model")
    assert fasttext.load_model(tmp_path / "model").predict("green grass")[0] == ("__label__2",)


def test_rare_labels_can_be_dropped(tmp_path):
    model = fasttext.train_supervised(write(tmp_path / "train.txt", 200), minCountLabel=50)
    assert model.labels == ["__label__drink", "__label__plant"]


def test_refusals_name_the_cause(tmp_path):
    train = write(tmp_path / "train.txt", 9)
    model = fasttext.train_supervised(train)
    for call in lambda: fasttext.train_unsupervised(train), lambda: model.get_word_vector("wine"):
        with pytest.raises(NotImplementedError, match="word vectors"):
            call()
    with pytest.warns(UserWarning, match="pretrainedVectors is not read"):
        fasttext.train_supervised(train, pretrainedVectors="wiki.vec")
    with pytest.raises(TypeError, match="epochs"):
        fasttext.train_supervised(train, epochs=5)
    with pytest.raises(ValueError, match="has a __tag__ word"):
        fasttext.train_supervised(train, label="__tag__")
    with pytest.raises(ValueError, match="cannot be opened"):
        model.test(tmp_path / "absent.txt")
    with pytest.raises(ValueError, match="k must be at least 1"):
        model.predict("wine", k=0)
