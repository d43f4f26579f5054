import bz2
import gzip
import inspect
import lzma
import pickle
import pkgutil
import random
import tracemalloc
import types
import zlib
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from fastncd.compat import npc_gzip as ours
from fastncd.compat.npc_gzip import exceptions
from fastncd.compat.npc_gzip.compressors.base import BaseCompressor
from fastncd.compat.npc_gzip.compressors.gzip_compressor import GZipCompressor
from fastncd.compat.npc_gzip.distance import Distance
from fastncd.compat.npc_gzip.knn_classifier import KnnClassifier
from fastncd.sample import load_sample

TRAIN, NAMES, TEST, _ = (list(part)[::8] for part in load_sample())
LABELS = np.unique(NAMES, return_inverse=True)[1].tolist()


class Reversing(BaseCompressor):
    def __init__(self):
        super().__init__(self)
        self.compressor = gzip

    def _compress(self, x):
        return self.compressor.compress(x[::-1].encode())


class Counting(GZipCompressor):
    def get_compressed_length(self, x):
        return len(set(x.split()))


def plain_ncd(length, queries=TEST, references=TRAIN):
    def distance(query, reference):
        low, high = sorted([length(query), length(reference)])
        return (length(f"{reference} {query}") - low) / high

    return np.array([[distance(query, reference) for reference in references] for query in queries])


@pytest.fixture(scope="module")
def real():
    package = pytest.importorskip("npc_gzip", reason="pip install --no-deps npc-gzip==0.1.1")
    for module in pkgutil.walk_packages(package.__path__, "npc_gzip."):
        import_module(module.name)
    return package


class TestAgainstTheRealPackage:
    def test_every_public_name_is_there_with_its_arguments(self, real):
        def functions(name, value):
            if not inspect.isclass(value):
                return [[name]]
            return [[name, key] for key in vars(value) if key == "__init__" or key[0] != "_"]

        checked = 0
        for info in pkgutil.walk_packages(real.__path__, "npc_gzip."):
            theirs, mine = import_module(info.name), import_module(f"fastncd.compat.{info.name}")
            for name, value in vars(theirs).items():
                if getattr(value, "__module__", None) != info.name:
                    continue
                assert hasattr(ours, name) == hasattr(real, name)
                for path in functions(name, value):
                    a, b = theirs, mine
                    for step in path:
                        a, b = getattr(a, step), getattr(b, step)
                    if callable(a):
                        a, b = (inspect.signature(f).parameters.values() for f in (a, b))
                        positional = [(p.name, p.default) for p in b if p.kind != p.KEYWORD_ONLY]
                        assert positional == [(p.name, p.default) for p in a], path
                    checked += 1
        assert checked > 25

    @pytest.mark.parametrize("metric", ["ncd", "cdm", "mse"])
    @pytest.mark.parametrize("codec", ["GZip", "Bz2", "Lzma", "zlib"])
    def test_equal_distances(self, real, monkeypatch, codec, metric):
        monkeypatch.setattr(np.random, "choice", lambda n, *_, **__: np.arange(n))
        n_texts = 4 if codec == "Lzma" else len(TRAIN)

        def build(package):
            if codec == "zlib":
                compressor = package.compressors.base.BaseCompressor(zlib)
            else:
                module = getattr(package.compressors, f"{codec.lower()}_compressor")
                compressor = getattr(module, f"{codec}Compressor")()
            classifier = package.knn_classifier.KnnClassifier
            return classifier(compressor, TRAIN[:n_texts], LABELS[:n_texts], metric)

        theirs, mine = build(real), build(ours)
        np.testing.assert_array_equal(mine.predict(TEST[:3])[0], theirs.predict(TEST[:3])[0])
        for name in vars(theirs).keys() - {"compressor"}:
            np.testing.assert_array_equal(getattr(mine, name), getattr(theirs, name))
        for method in "get_compressed_length", "get_bits_per_character":
            assert getattr(mine.compressor, method)("é!") == getattr(theirs.compressor, method)(
                "é!"
            )

    @pytest.mark.parametrize("shape", [(), (5,), (2, 3)])
    def test_equal_formulas(self, real, shape):
        lengths = np.random.default_rng(0).integers(1, 200, (3, *shape))
        for metric in "ncd", "cdm", "mse":
            mine, theirs = (getattr(kind(*lengths), metric) for kind in (Distance, real.Distance))
            np.testing.assert_array_equal(mine, theirs, strict=True)
        assert Distance(*lengths)._mse(*lengths[:2]) == real.Distance(*lengths)._mse(*lengths[:2])

    def test_equal_helpers(self, real):
        for by_character in False, True:
            arguments = TRAIN[0], TRAIN[1], by_character
            mine = ours.aggregations.aggregate_strings(*arguments)
            assert mine == real.aggregations.aggregate_strings(*arguments)
        assert ours.aggregations.concatenate_with_space("a", "b") == "a b"
        made = []
        for package in real, ours:
            random.seed(0)
            made.append(package.generate_dataset(3))
        assert made[0] == made[1]


@pytest.mark.parametrize(
    "compressor", [GZipCompressor(), BaseCompressor(zlib), Reversing(), Counting()], ids=type
)
def test_columns_in_training_order_and_neighbours_sorted_also_after_pickling(compressor):
    expected = plain_ncd(compressor.get_compressed_length)
    nearest = np.argsort(expected, axis=1, kind="stable")
    model = KnnClassifier(compressor, TRAIN, LABELS)
    for copy in model, model, pickle.loads(pickle.dumps(model)):
        for k in 1, 5, len(TRAIN):
            distances, _, similar = copy.predict(TEST, k)
            np.testing.assert_array_equal(distances, expected)
            np.testing.assert_array_equal(similar, np.array(TRAIN)[nearest[:, :k]])


def test_a_users_module_is_called_even_under_a_standard_name():
    module = types.ModuleType("gzip")
    module.compress = lambda data: bytes(set(data))
    distances = KnnClassifier(BaseCompressor(module), TRAIN).predict(TEST)[0]
    np.testing.assert_array_equal(distances, plain_ncd(lambda text: len(set(text.encode()))))


@pytest.mark.parametrize("module", [gzip, zlib, bz2, lzma])
def test_standard_modules_run_natively(monkeypatch, module):
    expected = plain_ncd(lambda text: len(module.compress(text.encode())), TEST[:1], TRAIN[:2])
    monkeypatch.delattr(module, "compress")
    distances = KnnClassifier(BaseCompressor(module), TRAIN[:2]).predict(TEST[0])[0]
    np.testing.assert_array_equal(distances, expected)


@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize("labels", [NAMES, [-label for label in LABELS]], ids=["str", "negative"])
@pytest.mark.parametrize(
    "container", [list, tuple, np.array, lambda x: pd.Series(x, index=range(len(x), 0, -1))]
)
def test_the_majority_wins_and_a_tie_goes_to_the_nearer(container, labels, k):
    model = KnnClassifier(GZipCompressor(), container(TRAIN), container(labels))
    _, predicted, similar = model.predict(container(TEST), k)
    voters = [[labels[TRAIN.index(text)] for text in row] for row in similar]
    assert predicted.tolist() == [max(row, key=row.count) for row in voters]


def test_one_query_none_and_no_labels():
    shapes = [part.shape for part in KnnClassifier(GZipCompressor(), TRAIN).predict("one", top_k=5)]
    assert shapes == [(1, len(TRAIN)), (0,), (1, 5)]
    shapes = [part.shape for part in KnnClassifier(GZipCompressor(), TRAIN, LABELS).predict([], 2)]
    assert shapes == [(0, len(TRAIN)), (0,), (0, 2)]


def test_a_sample_repeats_and_names_its_columns():
    model = KnnClassifier(GZipCompressor(), TRAIN, LABELS)
    texts, labels, rows = model.sample_data(0.5)
    assert rows.tolist() == sorted(set(rows))
    assert len(rows) == len(TRAIN) // 2
    assert list(zip(texts, labels, strict=True)) == [(TRAIN[row], LABELS[row]) for row in rows]
    distances, predicted, _ = model.predict(TEST, sampling_percentage=0.5)
    np.testing.assert_array_equal(distances, model.predict(TEST)[0][:, rows])
    np.testing.assert_array_equal(predicted, labels[distances.argmin(axis=1)])


def test_clm_follows_the_paper():
    assert Distance(100, 100, 150).clm == pytest.approx(2 / 3)
    model = KnnClassifier(GZipCompressor(), TRAIN[:1])
    model.distance_metric = "clm"
    lengths = map(model.compressor.get_compressed_length, [TRAIN[0], "x", f"{TRAIN[0]} x"])
    assert model.predict("x")[0] == Distance(*lengths).clm


def test_one_long_text_does_not_widen_the_rest():
    tracemalloc.start()
    KnnClassifier(GZipCompressor(), ["x" * 10_000] + ["short"] * 1000).predict("x", 1001)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda c: KnnClassifier(c, ["a", float("nan")], [0, 1])),
        (TypeError, lambda c: KnnClassifier(c, ["a"]).predict(pd.Series(["a", None]))),
        (ValueError, lambda c: KnnClassifier(c, ["a", "b"], [0, float("nan")])),
        (AssertionError, lambda c: KnnClassifier(c, ["a"]).predict("a", 0)),
        (ValueError, lambda c: KnnClassifier(c, ["a"]).predict("a", 2)),
        (ValueError, lambda c: KnnClassifier(c, ["a"]).sample_data(50)),
        (AssertionError, lambda c: ours.generate_dataset(0)),
        (exceptions.InputLabelEqualLengthException, lambda c: KnnClassifier(c, ["a"], [0, 1])),
        (exceptions.InvalidObjectTypeException, lambda c: KnnClassifier(c, "ab", [0, 1])),
        (exceptions.UnsupportedDistanceMetricException, lambda c: KnnClassifier(c, [], None, "l2")),
        (exceptions.InvalidCompressorException, lambda c: BaseCompressor("gzip")),
        (exceptions.InvalidCompressorException, lambda c: KnnClassifier(gzip, ["a"])),
        (exceptions.InvalidShapeException, lambda c: Distance([1], [1], [1, 2])),
        (exceptions.CompressedValuesEqualZero, lambda c: Distance([1, 0], [1, 0], [1, 1]).ncd),
    ],
)
def test_errors_are_the_packages_and_cross_processes(error, call):
    with pytest.raises(error) as caught:
        call(GZipCompressor())
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (caught.type, str(caught.value))


def test_changed_attributes_and_an_overridden_sample_are_followed():
    texts = ["the striker scored a goal", "the bank raised its rates"]
    model = KnnClassifier(GZipCompressor(), texts, [0, 1])
    model.training_inputs, model.training_labels = model.training_inputs[::-1], np.array([1, 0])
    _, labels, similar = model.predict(texts[1:])
    assert (labels.tolist(), similar.tolist()) == ([1], [texts[1:]])

    class FirstOnly(KnnClassifier):
        def sample_data(self, sampling_percentage=1.0):
            return tuple(column[:1] for column in super().sample_data())

    distances, labels, _ = FirstOnly(GZipCompressor(), texts, [0, 1]).predict(texts)
    assert (distances.shape, labels.tolist()) == ((2, 1), [0, 0])
