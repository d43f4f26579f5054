"""What the distance functions accept, and what they say of the rest."""

import subprocess
import sys

import numpy as np
import pytest

import fastncd
from fastncd import cdist, ncd
from fastncd._base import texts as _texts

TEXTS = ["première ligne", "second line\0", "", "第三行"]


def test_every_kind_of_column_gives_the_same_matrix():
    pd, pl, pa = map(pytest.importorskip, ["pandas", "polars", "pyarrow"])
    expected = cdist(TEXTS)
    for column in [
        tuple(TEXTS),
        iter(TEXTS),
        [text.encode() for text in TEXTS],
        [bytearray(TEXTS[0].encode()), *TEXTS[1:]],
        np.array(TEXTS, dtype=object),
        pd.Series(TEXTS, index=[3, 0, 2, 1]),
        pd.Series(TEXTS, dtype="category"),
        pd.Index(TEXTS),
        pl.Series(TEXTS),
        pa.array(TEXTS),
        pa.chunked_array([TEXTS[:1], TEXTS[1:]]),
    ]:
        assert np.array_equal(cdist(column), expected)
    assert np.array_equal(cdist(np.array(TEXTS[2:])), expected[2:, 2:])


def test_empty_batches():
    assert cdist([], TEXTS).shape == (0, 4)
    assert cdist(TEXTS, []).shape == (4, 0)
    assert cdist([]).shape == (0, 0)


@pytest.mark.parametrize("bad", [None, float("nan"), 7, "lone \ud800", ["nested"]])
def test_a_bad_text_is_named_by_position(bad):
    with pytest.raises((TypeError, ValueError), match=r"references\[2\]"):
        cdist(TEXTS, ["a", "b", bad])
    with pytest.raises((TypeError, ValueError), match=r"^y "):
        ncd("a", bad)


@pytest.mark.parametrize("bad", ["one text", b"one text", None, {"a": 1}, {"a"}, np.empty((2, 2))])
def test_what_is_not_a_column_is_refused(bad):
    with pytest.raises((TypeError, ValueError), match="queries must be"):
        cdist(bad)


def test_a_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(_texts, "MAX_TEXT_BYTES", 10)
    with pytest.raises(ValueError, match=r"queries\[1\] has 11 bytes"):
        cdist(["x" * 10, "x" * 11])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compressor": "rar"}, "compressor must be one of"),
        ({"level": 10}, "from 1 to 9"),
        ({"level": 10**30}, "level"),
        ({"level": 2.5}, "whole number"),
        ({"level": True}, "whole number"),
        ({"compressor": "lz77", "level": 9}, "no levels"),
        ({"metric": "cosine"}, "metric must be one of"),
        ({"metric": ["ncd"]}, "metric must be one of"),
        ({"order": None}, "order must be one of"),
        ({"separator": 0}, "separator must be"),
        ({"compressor": "bz2", "engine": "flate2"}, "DEFLATE only"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cdist(TEXTS, **options)
    with pytest.raises((TypeError, ValueError), match=message):
        ncd("a", "b", **options)


def test_out_may_be_a_memmap_or_a_view(tmp_path):
    expected = cdist(TEXTS)
    out = np.lib.format.open_memmap(tmp_path / "m.npy", "w+", np.float32, (4, 4))
    assert cdist(TEXTS, out=out) is out
    assert np.array_equal(np.load(tmp_path / "m.npy"), expected.astype(np.float32))
    wide = np.zeros((8, 4))
    cdist(TEXTS, out=wide[::-2].T)
    assert np.array_equal(wide[::-2].T, expected)
    assert not wide[::2].any()


@pytest.mark.parametrize(
    "out",
    [np.zeros((4, 3)), np.zeros((4, 4), int), np.broadcast_to(0.0, (4, 4)), [[0.0] * 4] * 4],
)
def test_an_unfit_out_is_refused(out):
    with pytest.raises((TypeError, ValueError), match=r"out must|float64 or float32"):
        cdist(TEXTS, out=out)


def test_a_matrix_beyond_memory_points_to_the_ways_out():
    with pytest.raises(MemoryError, match=r"out=.*kneighbors"):
        cdist(["a"] * 2_000_000)


def test_distances_import_numpy_only():
    code = "import sys, fastncd; fastncd.cdist(['a']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy", "click", "rich", "chardet", "pandas"} & set(loaded)


def test_every_public_name_loads():
    assert all(getattr(fastncd, name) is not None for name in fastncd.__all__)
    assert not hasattr(fastncd, "nothing")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
@pytest.mark.parametrize(
    "call",
    [
        "Corpus([b'some text of a usual length' * 10] * 500_000)",
        "cdist([b'a'] * 20_000)",
        "CrossEntropyClassifier(n_jobs=1).fit([random.randbytes(40_000_000)], [0])",
    ],
)
def test_a_cap_on_memory_gives_an_error_and_no_abort(call):
    code = f"""
import psutil, random, resource
from fastncd import CrossEntropyClassifier, cdist
from fastncd.distance.corpus import Corpus
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 300_000_000] * 2)
{call}
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 1
    assert "MemoryError" in result.stderr
    assert "than is free" in result.stderr
