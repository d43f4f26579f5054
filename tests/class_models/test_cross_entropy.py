"""CrossEntropyClassifier against Python's gzip, python-zstandard and a plain context model."""

import copy
import gzip
import zlib
from collections import Counter

import numpy as np
import pytest
import zstandard

from fastncd import CrossEntropyClassifier
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, _ = load_sample()
COMPRESSORS = ["ppm", "zstd", "gzip"]


def by_class(texts, labels):
    rows = list(zip(texts, labels, strict=True))
    return [[text.encode() for text, y in rows if y == label] for label in sorted(set(labels))]


def plain_ppm(classes, query):
    """The bits of each byte of `query` and of its closing space, by class."""
    counts = [Counter() for _ in classes]
    for seen, texts in zip(counts, classes, strict=True):
        for text in (f"\n {text.decode().lower()} ".encode() for text in texts):
            seen.update(text[i : i + n] for n in range(7) for i in range(len(text) - max(n, 1) + 1))
    followers = [Counter(string[:-1] for string in seen if string) for seen in counts]
    query = f"\n {query.lower()} ".encode()
    bits = np.zeros((len(classes), len(query)))
    for at in range(2, len(query)):
        chances = np.full(len(classes), 1 / 256)
        for order in range(6):
            if order <= at:
                context, event = query[at - order : at], query[at - order : at + 1]
                for c, seen in enumerate(counts):
                    escape = (1 + 0.85 * followers[c][context]) * chances[c]
                    chances[c] = (max(seen[event] - 0.85, 0) + escape) / (seen[context] + 1)
            if order >= 2:
                bits[:, at] -= np.log2((chances + chances.mean()) / 2 + 1e-9) / 4
    return bits[:, 2:]


@pytest.mark.parametrize("query", [*QUERIES[:3], "É", "ЖУК 中文\n ZZZZZZZZZ"])
def test_ppm_equals_the_plain_model(query):
    texts, labels = [*TEXTS[:60], "Жук 中文", ""], [*LABELS[:60], "other", "void"]
    model = CrossEntropyClassifier().fit(texts, labels)
    expected = plain_ppm(by_class(texts, labels), query)
    np.testing.assert_allclose(model.code_lengths([query])[0], expected.sum(axis=1), rtol=1e-5)
    np.testing.assert_allclose(model.byte_costs(query)[:, :-1], expected[:, :-2], rtol=1e-4)


@pytest.mark.skipif("ng" in zlib.ZLIB_RUNTIME_VERSION, reason="this Python links zlib-ng")
@pytest.mark.parametrize("n_texts", [6, 240, 6000])
def test_gzip_gives_the_lengths_of_pythons_gzip(n_texts):
    random, words = np.random.default_rng(n_texts), np.array(" ".join(TEXTS).split())
    texts = [" ".join(random.choice(words, 9)) for _ in range(n_texts)]
    labels = random.integers(3, size=n_texts).tolist()
    queries = [*QUERIES[:4], "", texts[-1], " ".join(TEXTS)]
    expected = [
        [len(gzip.compress(text + b" " + q.encode())) - len(gzip.compress(text)) for q in queries]
        for text in map(b" ".join, by_class(texts, labels))
    ]
    found = CrossEntropyClassifier("gzip").fit(texts, labels).code_lengths(queries)
    assert (found.T / 8).tolist() == expected


@pytest.mark.parametrize("parts", [1, 2])
def test_zstd_gives_the_mean_length_under_a_classs_dictionaries(parts):
    def lengths(text):
        dictionary = zstandard.ZstdCompressionDict(text, zstandard.DICT_TYPE_RAWCONTENT)
        compress = zstandard.ZstdCompressor(level=9, dict_data=dictionary).compress
        return [len(compress(query.encode())) for query in QUERIES]

    expected = []
    for text in map(b" ".join, by_class(TEXTS, LABELS)):
        size = -(-len(text) // parts)
        expected.append(np.mean([lengths(text[i * size :][:size]) for i in range(parts)], axis=0))
    model = CrossEntropyClassifier("zstd", n_dictionaries=parts).fit(TEXTS, LABELS)
    # The two may link different versions of zstd.
    assert np.abs(model.code_lengths(QUERIES).T / 8 - expected).mean() < 0.5


def test_a_class_too_small_to_split_does_not_win_everything():
    model = CrossEntropyClassifier("zstd", n_dictionaries=8).fit([*TEXTS, "ok"], [*LABELS, "!"])
    assert "!" not in model.predict([*QUERIES, "", "hi"])


@pytest.mark.parametrize(("compressor", "sees"), [("ppm", True), ("zstd", True), ("gzip", False)])
def test_only_gzip_forgets_the_start_of_a_class(compressor, sees):
    filler = np.random.default_rng(0).integers(48, 58, 600_000, dtype=np.uint8).tobytes()
    model = CrossEntropyClassifier(compressor)
    model.fit([TEXTS[0], filler, TEXTS[1], filler], [0, 0, 1, 1])
    assert (model.predict(TEXTS[:2]).tolist() == [0, 1]) == sees


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_partial_fit_equals_one_fit(compressor):
    # Each new class sorts before the known ones.
    labels, texts = zip(*sorted(zip(LABELS, TEXTS, strict=True), reverse=True), strict=True)
    model = CrossEntropyClassifier(compressor)
    for start in range(0, len(texts), 25):
        model.partial_fit(texts[start : start + 25], labels[start : start + 25]).predict(["a"])
    model.partial_fit([], [])
    expected = CrossEntropyClassifier(compressor).fit(texts, labels).code_lengths(QUERIES)
    assert np.array_equal(model.code_lengths(QUERIES), expected)


def test_partial_fit_leaves_a_copy_alone():
    model = CrossEntropyClassifier().fit(TEXTS[:50], LABELS[:50])
    before = model.code_lengths(QUERIES)
    copy.copy(model).partial_fit(TEXTS, LABELS)
    assert np.array_equal(model.code_lengths(QUERIES), before)


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_a_declared_class_with_no_text_changes_nothing(compressor):
    model = CrossEntropyClassifier(compressor).partial_fit(TEXTS, LABELS, classes=["!unseen"])
    expected = CrossEntropyClassifier(compressor).fit(TEXTS, LABELS).predict_proba(QUERIES)
    np.testing.assert_allclose(model.predict_proba(QUERIES), np.pad(expected, [(0, 0), (1, 0)]))


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_byte_costs_add_up_to_the_code_length(compressor):
    model = CrossEntropyClassifier(compressor).fit(TEXTS, LABELS)
    for text in QUERIES[0], " ".join(QUERIES[:40]):
        np.testing.assert_allclose(
            model.byte_costs(text).sum(axis=1), model.code_lengths([text])[0]
        )


def test_a_new_compressor_takes_effect_without_a_new_fit():
    model = CrossEntropyClassifier().fit(TEXTS, LABELS).set_params(compressor="zstd")
    expected = CrossEntropyClassifier("zstd").fit(TEXTS, LABELS).code_lengths(QUERIES)
    assert np.array_equal(model.code_lengths(QUERIES), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compressor": "lz77"}, "one of ppm, zstd, gzip"),
        ({"n_dictionaries": 2}, "applies to zstd"),
        ({"compressor": "zstd", "n_dictionaries": 0}, "at least 1"),
        ({"compressor": "zstd", "n_dictionaries": 10**30}, "at most 64"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        CrossEntropyClassifier(**options).fit(TEXTS, LABELS)


@pytest.mark.parametrize(("name", "least"), [("r8", 947), ("banking77", 882), ("trec", 365)])
def test_ppm_on_real_corpora(corpus, name, least):
    texts, labels = map(np.array, corpus(name, "test"))
    rows = np.random.default_rng(0).permutation(len(texts))[:1000]
    model = CrossEntropyClassifier().fit(*corpus(name, "train"))
    assert (model.predict(texts[rows]) == labels[rows]).sum() >= least


@pytest.mark.parametrize("text", ["ሰላም ለዓለም እንዴት ነህ ዛሬ " * 9, "今天下午多云转晴有小雨" * 9])
def test_ppm_is_not_sure_of_an_unseen_script(text):
    model = CrossEntropyClassifier().fit(TEXTS, LABELS)
    assert model.predict_proba([text]).max() < 1 / len(model.classes_) + 0.01
    assert model.predict([text]) == model.classes_[model.code_lengths([text]).argmin()]


@pytest.mark.parametrize("scale", [1, 0.01])
def test_ppm_counts_a_weighted_text_as_copies(scale):
    weights = np.random.default_rng(0).integers(0, 4, len(TEXTS))
    copies = CrossEntropyClassifier().fit(np.repeat(TEXTS, weights), np.repeat(LABELS, weights))
    model = CrossEntropyClassifier()
    for rows in np.flatnonzero(weights > 1), np.flatnonzero(weights <= 1):
        texts, labels = np.take(TEXTS, rows), np.take(LABELS, rows)
        model.partial_fit(texts, labels, sample_weight=scale * weights[rows])
    for found in model, copy.copy(model):
        assert np.array_equal(found.code_lengths(QUERIES), copies.code_lengths(QUERIES))


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_the_heavier_label_of_a_text_wins(compressor):
    for weights, label in ([5, 1, 0], "a"), ([0.1, 0.5, 0], "b"):
        model = CrossEntropyClassifier(compressor).fit([TEXTS[0]] * 3, list("abc"), weights)
        assert model.predict(TEXTS[:1]) == [label]
        assert model.predict_proba(TEXTS[:1])[0, 2] == 0
