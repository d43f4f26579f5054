"""Python threads, forks, progress and Ctrl-C."""

import _thread
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastncd import (
    CrossEntropyClassifier,
    NCDClassifier,
    NearestNeighbors,
    _native,
    cdist,
)
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import DistanceOptions
from fastncd.sample import load_sample

TEXTS, LABELS, *_ = load_sample()


def test_many_threads_share_one_corpus():
    corpus = Corpus(
        [f"{n} {text}" for n in range(3) for text in TEXTS], DistanceOptions(search="index")
    )
    expected = corpus.kneighbors(TEXTS[:40], 5)
    with ThreadPoolExecutor(16) as pool:
        for found in pool.map(lambda _: corpus.kneighbors(TEXTS[:40], 5), range(32)):
            assert np.array_equal(found, expected)


def test_searching_while_another_thread_extends():
    finder, expected = NearestNeighbors(1).fit(TEXTS[:2]), cdist(TEXTS)
    adding = threading.Thread(target=lambda: [finder.partial_fit([text]) for text in TEXTS[2:]])
    adding.start()
    while adding.is_alive():
        distances, indices = finder.kneighbors()
        seen = expected[: len(indices), : len(indices)] + np.diag(np.full(len(indices), np.inf))
        assert np.array_equal(distances[:, 0], seen.min(axis=1))
    assert finder.n_samples_fit_ == len(TEXTS)


def test_a_model_cannot_be_changed_from_its_own_progress_function():
    finder = NearestNeighbors(1).fit(TEXTS)
    with pytest.raises(RuntimeError, match="inside one of its own predictions"):
        finder.kneighbors(TEXTS[:1], progress=lambda *_: finder.partial_fit(["more"]))
    assert finder.partial_fit(["more"]).n_samples_fit_ == len(TEXTS) + 1


@pytest.mark.parametrize("make", [lambda: NCDClassifier(1), CrossEntropyClassifier])
def test_threads_may_add_texts_while_others_predict(make):
    labels = [f"{label} {row // 20}" for row, label in enumerate(LABELS)]
    model = make().fit(TEXTS[:20], labels[:20])

    def add_and_predict(start):
        model.partial_fit(TEXTS[start : start + 20], labels[start : start + 20])
        return model.predict(TEXTS).tolist()[start : start + 20]

    with ThreadPoolExecutor(6) as pool:
        found = [x for batch in pool.map(add_and_predict, range(20, 240, 20)) for x in batch]
    assert found == labels[20:]
    assert model.predict(TEXTS).tolist() == labels


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_still_computes():
    expected = cdist(TEXTS, n_jobs=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(cdist, [TEXTS], {"n_jobs": 2}).get(60), expected)


def test_progress_rises_to_the_total_on_the_calling_thread():
    calls = []
    cdist(
        TEXTS[:20],
        compressor="lzma",
        n_jobs=2,
        progress=lambda done, total: calls.append((done, total, threading.get_ident())),
    )
    assert calls == sorted(calls)
    assert calls[-1] == (400, 400, threading.get_ident())
    assert {call[1:] for call in calls} == {calls[-1][1:]}


@pytest.fixture(scope="module")
def huge():
    return np.random.default_rng(0).integers(97, 101, 60_000_000, dtype=np.uint8).tobytes()


def interrupted(call):
    """The timer's thread can only run if the call has released the GIL."""
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        call()
    timer.join()


@pytest.mark.parametrize("compressor", ["gzip", "lz77", "bz2", "lzma"])
def test_ctrl_c_stops_one_huge_text(huge, compressor):
    """A finished call would leave its result in the list before Python looked for the signal."""
    length, results = DistanceOptions(compressor).measure().length, []
    interrupted(lambda: results.extend(map(length, [huge])))
    assert not results


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("search", ["exact", "index"])
def test_ctrl_c_stops_a_search_early(search, n_jobs):
    """The extension reports to `list.append`, so no Python code runs that could see the signal."""
    texts = [f"{number} {text}".encode() for number in range(20) for text in TEXTS]
    native = _native.Corpus(DistanceOptions().measure(), search == "index")
    native.extend(texts, n_jobs)
    queries, done = texts * 100, []
    found = np.empty((len(queries), 1)), np.full((len(queries), 1), -1)
    interrupted(lambda: native.nearest(queries, None, (False, None), found, n_jobs, done.append))
    assert max(done, default=0) < len(queries) * len(texts) / 2
    assert np.mean(found[1] >= 0) < 0.5


def test_ctrl_c_while_adding_texts_leaves_the_model_as_it_was(huge):
    model = NCDClassifier(3, search="index").fit(TEXTS, LABELS)
    before, new = model.predict_proba(TEXTS[:9]), [f"new {text}" for text in TEXTS]
    interrupted(lambda: model.partial_fit([*new, huge], ["new"] * (len(new) + 1)))
    assert model.n_samples_fit_ == len(TEXTS)
    assert np.array_equal(model.predict_proba(TEXTS[:9]), before)
    assert model.partial_fit(new, LABELS).predict(new).tolist() == list(LABELS)


def test_ctrl_c_just_after_adding_texts_leaves_the_model_whole():
    model = NCDClassifier(1).fit(["a b c"], [0])
    native = model.corpus_._native

    class Interrupting:
        def __len__(self):
            return len(native)

        def extend(self, *arguments):
            native.extend(*arguments)
            raise KeyboardInterrupt

    model.corpus_._native = Interrupting()
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(["x y z"], [1])
    model.corpus_._native = native
    assert model.predict(["a b c", "x y z"]).tolist() == [0, 1]
