"""What CrossEntropyClassifier and MixtureClassifier promise alike."""

import _thread
import copy
import multiprocessing
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from fastncd import CrossEntropyClassifier, MixtureClassifier, load, save
from fastncd._base.saved_state import SavedState
from fastncd.preprocessing import TextCleaner
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, TRUTH = load_sample()
ODD = ["", " ", "a", "\0\0\0", "İß中😀", b"\xff\x80\xe2", b"\x37\xa4\x30\xec" * 9, "x" * 70_000]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module", params=["ppm", "zstd", "gzip", "mixture", "compact"])
def model(request):
    name = request.param
    if name in ("mixture", "compact"):
        return MixtureClassifier(compact=name == "compact").fit(TEXTS, LABELS)
    return CrossEntropyClassifier(name).fit(TEXTS, LABELS)


def test_it_learns_the_sample(model):
    assert model.score(QUERIES, TRUTH) > 0.65
    assert model.score(TEXTS, LABELS) == 1


def test_predict_is_the_likeliest_class(model):
    probabilities = model.predict_proba(QUERIES + ODD)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(QUERIES + ODD)).all()


def test_a_result_depends_on_neither_the_batch_nor_the_threads(model):
    together = clone(model).set_params(n_jobs=5).fit(TEXTS, LABELS).predict_proba(QUERIES + ODD)
    single = clone(model).set_params(n_jobs=1).fit(TEXTS, LABELS)
    assert np.array_equal(together, [single.predict_proba([text])[0] for text in QUERIES + ODD])


def test_a_batch_of_many_blocks_or_of_none(model, monkeypatch):
    expected = model.predict_proba(QUERIES)
    monkeypatch.setattr("fastncd.class_models.cross_entropy._BLOCK", 1)
    assert np.array_equal(model.predict_proba(iter(QUERIES)), expected)
    assert model.predict([]).shape == (0,)
    assert model.predict_proba([]).shape == (0, len(model.classes_))


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["only one"], [7]),
        (["a", "b", "c"], [-1, -1, -1]),
        (["", ""], [0, 1]),
        (["same"] * 40, [0, 1] * 20),
        (ODD, range(len(ODD))),
        (ODD, [0, 1] * 4),
    ],
)
def test_odd_training_sets(model, texts, labels):
    fitted = clone(model).fit(texts, labels)
    np.testing.assert_allclose(fitted.predict_proba(ODD).sum(axis=1), 1)
    assert set(fitted.predict(ODD)) <= set(labels)


def test_a_class_of_one_short_text_wins_its_own_text_only(model):
    own = "Quidditch, quaffle, snitch"
    fitted = clone(model).fit([*TEXTS, own], [*LABELS, "tiny"])
    assert "tiny" not in fitted.predict(QUERIES)
    assert fitted.predict([own]).tolist() == ["tiny"]


def test_bad_input_names_its_row_and_leaves_the_model_as_it_was(model):
    before = model.predict_proba(QUERIES[:5])
    with pytest.raises(TypeError, match=r"X\[1\]"):
        model.fit(["a", None], [0, 1])
    with pytest.raises(ValueError, match=r"y\[0\].*float"):
        model.fit(["a", "b"], [0.5, 1.5])
    with pytest.raises(TypeError, match="not one text"):
        model.predict("a bare string")
    assert np.array_equal(model.predict_proba(QUERIES[:5]), before)


def test_an_unfitted_model_says_so(model):
    unfitted = pickle.loads(pickle.dumps(clone(model)))
    for call in unfitted.predict, unfitted.predict_proba, unfitted.byte_costs:
        with pytest.raises(NotFittedError):
            call(["text"])


def test_copies_give_the_same_numbers(model, tmp_path):
    save(model, tmp_path / "model")
    for other in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), copy.copy(model):
        assert np.array_equal(other.predict_proba(QUERIES), model.predict_proba(QUERIES))


def test_a_damaged_state_is_refused(model):
    state = model.saved_state()
    for key, value in state.items():
        damages = [None, [None], -1e9]
        if isinstance(value, list | np.ndarray) and len(value):
            damages.append(value[:1])
            damages += [np.full_like(value, 2**30)] if isinstance(value, np.ndarray) else []
        for damage in [*damages, value[:-1]] if isinstance(value, bytes) else damages:
            with pytest.raises(ValueError, match=r"saved|classes"):
                clone(model).restore_state(SavedState(state | {key: damage}))


def test_scikit_learn_tools(model):
    pipeline = make_pipeline(TextCleaner(), clone(model))
    grid = {"textcleaner__lowercase": [False, True]}
    assert GridSearchCV(pipeline, grid, cv=2).fit(TEXTS, LABELS).best_score_ > 0.5
    assert CalibratedClassifierCV(model, cv=2).fit(TEXTS, LABELS).score(QUERIES, TRUTH) > 0.5


def test_byte_costs_point_to_the_passage_of_each_class(model):
    first, second = TEXTS[0], next(t for t, y in zip(TEXTS, LABELS, strict=True) if y != LABELS[0])
    text = f"{first} É {second}".encode()
    costs = model.byte_costs(text)
    assert costs.shape == (len(model.classes_), len(text))
    for part, source in (costs[:, : len(first)], first), (costs[:, -len(second) :], second):
        assert model.classes_[part.sum(axis=1).argmin()] == LABELS[TEXTS.index(source)]


def test_byte_costs_of_odd_and_oversized_texts(model):
    for text in ODD:
        costs = model.byte_costs(text)
        assert costs.shape[1] == len(text if isinstance(text, bytes) else text.encode())
        assert np.isfinite(costs).all()
    with pytest.raises(ValueError, match="byte_costs takes at most"):
        model.byte_costs(bytes(50_000_000))


def test_many_threads_share_one_model(model):
    expected = model.predict_proba(QUERIES[:20])
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(model.predict_proba, [QUERIES[:20]] * 16):
            assert np.array_equal(found, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_uses_the_parents_model(model):
    context, expected = multiprocessing.get_context("fork"), model.predict_proba(QUERIES)
    results = context.Queue()
    child = context.Process(target=lambda: results.put(model.predict_proba(QUERIES)))
    child.start()
    assert np.array_equal(results.get(timeout=60), expected)
    child.join()


def test_ctrl_c_leaves_the_model_as_it_was(model):
    huge = [np.random.default_rng(0).integers(97, 105, 20_000_000, dtype=np.uint8).tobytes()] * 9
    before = model.predict_proba(QUERIES)
    calls = [lambda: model.predict(huge), lambda: model.fit(huge, range(9))]
    if getattr(model, "compressor", None) == "ppm":
        calls.append(lambda: model.partial_fit(huge, list("abcdefghi")))
    for call in calls:
        timer = threading.Timer(0.1, _thread.interrupt_main)
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            call()
        timer.join()
    assert np.array_equal(model.predict_proba(QUERIES), before)
