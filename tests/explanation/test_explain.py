import gzip
import random
import re
import zlib
from html.parser import HTMLParser

import numpy as np
import pytest
from rich.console import Console
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import fastncd
from fastncd import NCDClassifier, explain
from fastncd.explanation import votes as votes_module
from fastncd.methods import make_method
from fastncd.neighbors.voting import TIE_BREAKS
from fastncd.preprocessing import TextCleaner
from fastncd.sample import load_sample

TRAIN, LABELS, TEST, _ = (list(part)[::3] for part in load_sample())
ORDERS = ["query-first", "reference-first", "symmetric"]
HOSTILE = '<script>alert(1)</script> "><img src=x> \x1b[31m [bold]:smile: \u202e &amp; {0}'
CLASSES = sorted(set(LABELS))
TAGGED = (
    [text + " urgently" * (row % 2) for row, text in enumerate(TRAIN)],
    [[label, "urgent"][: 1 + row % 2] for row, label in enumerate(LABELS)],
)


def added_up(evidence):
    words = evidence.scale * sum(word.share for word in evidence.words)
    return words + evidence.rest + evidence.bias


def tables_of(shown):
    """The first column of each table of contributions."""
    tables = shown.split("\ncontribution ")[1:]
    return [list(map(float, re.findall(r"(?m)^ *([+-]\d+\.\d+)  ", table))) for table in tables]


def pair_of(query, neighbor, **options):
    return explain(NCDClassifier(1, **options).fit([neighbor], [0]), query).neighbors[0].pair


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.marks, self.text, self.in_mark = set(), [], "", False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.in_mark = tag == "mark"

    def handle_endtag(self, tag):
        self.in_mark = False

    def handle_data(self, data):
        self.text += data
        self.marks += [data] * self.in_mark


def test_it_tells_the_models_own_vote():
    model = NCDClassifier(5, class_weight="balanced").fit(TRAIN, LABELS)
    for text in TEST[:5]:
        why = explain(model, text)
        distances, indices = model.kneighbors([text])
        assert why.prediction == model.predict([text])[0] == next(iter(why.shares))
        assert [(n.index, n.row, n.text, n.label, n.distance) for n in why.neighbors] == [
            (i, i + 1, TRAIN[i], LABELS[i], d) for i, d in zip(*indices, *distances, strict=True)
        ]
        for label, share in zip(model.classes_, *model.predict_proba([text]), strict=True):
            assert why.shares.get(label, 0) == share
            listed = sum(n.weight for n in why.neighbors if n.label == label)
            assert why.unlisted or listed == pytest.approx(share)


def test_a_vote_for_several_labels():
    texts, labels = TAGGED
    model = NCDClassifier(5).fit([*texts, "nothing"], [*labels, []])
    why = explain(model, f"{TRAIN[0]} urgently!")
    assert ([why.prediction], [why.confidence]) == model.predict_labels([why.text])
    assert all(near.label == sorted(labels[near.index]) for near in why.neighbors)
    for label, share in why.shares.items():
        assert share == pytest.approx(sum(n.weight for n in why.neighbors if label in n.label))
    assert "Prediction: no label" in str(explain(model, "nothing"))


def test_copies_beyond_the_listed_neighbours_are_counted():
    model = NCDClassifier(2).fit(["thanks"] * 10, ["complaint"] * 2 + ["praise"] * 8)
    text = str(explain(model, "thanks"))
    assert "Votes: praise 80%, complaint 20%" in text
    assert "at an equal distance: 8 more training texts (praise 80%)." in text
    assert "This is the same text as neighbour 1." in text


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("compressor", ["auto", "gzip", "lz77"])
def test_the_bits_of_a_long_pair_add_up_to_its_distance(compressor, order):
    rng = random.Random(0)
    words = " ".join(TRAIN).split()
    document = " ".join(rng.choices(words, k=28_000))[:150_000]
    query = document[1_000:3_000] + " and that is all"
    model = NCDClassifier(1, compressor=compressor, order=order).fit([document], [0])
    why = explain(model, query)
    pair, unit = why.neighbors[0].pair, 1 if compressor == "lz77" else 8
    bits = sum(s.code_bits + s.extra_bits for s in pair.symbols) + pair.overhead_bits
    low, high = (fastncd.compressed_length(x, compressor=compressor) for x in (query, document))
    assert len(document) == 150_000
    assert 0 < pair.overhead_bits < bits / 50
    assert why.neighbors[0].distance == pytest.approx((bits / unit - low) / high, abs=1e-12)
    assert "This is the lz77 parse" not in str(why)
    if compressor == "gzip":
        assert bits == 8 * len(gzip.compress(pair.data))
    else:
        assert sum(len(passage.text) for passage in pair.passages) > 1_900


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("compressor", ["auto", "gzip", "zlib", "deflate"])
def test_the_bits_add_up_to_the_length_behind_the_distance(compressor, order):
    def size(data):
        if compressor in ("auto", "gzip"):
            return len(gzip.compress(data))
        return len(zlib.compress(data, 9)) - 6 * (compressor == "deflate")

    texts = [*TRAIN[:8], " ".join(TRAIN), "", random.Random(0).randbytes(300)]
    options = {"compressor": compressor, "level": 9, "order": order, "separator": "\n\n"}
    model = NCDClassifier(len(texts), **options).fit(texts, [0] * len(texts))
    blocks = set()
    for query in TEST[0], "", "a", random.Random(1).randbytes(300):
        for near in explain(model, query).neighbors:
            pair = near.pair
            bits = sum(s.code_bits + s.extra_bits for s in pair.symbols) + pair.overhead_bits
            assert bits == pair.total_bits == 8 * size(pair.data)
            low, high = sorted([size(pair.query), size(pair.neighbor)])
            assert near.distance == (bits / 8 - low) / high
            blocks.add(pair.block)
    assert blocks == {"stored", "fixed", "dynamic"}


@pytest.mark.parametrize("compressor", ["gzip", "lz77"])
def test_the_symbols_decompress_to_the_pair(compressor):
    pair = pair_of(TEST[0] + "ab" * 200, "ab" * 200 + TRAIN[0], compressor=compressor)
    rebuilt = bytearray()
    for symbol in pair.symbols:
        assert symbol.start == len(rebuilt)
        for _ in range(symbol.length):
            rebuilt.append(
                rebuilt[-symbol.distance] if symbol.distance else pair.data[len(rebuilt)]
            )
    assert rebuilt == pair.data


@pytest.mark.parametrize(
    ("options", "query", "source"),
    [
        ({"compressor": "bz2"}, "text", "bz2"),
        ({"compressor": "zlib"}, "text", "zlib"),
        ({"level": 1}, "text", "auto at level 1"),
        ({"compressor": len}, "text", "your own compressor"),
        ({"compressor": "lz77"}, "text", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_pairs_show_the_lz77_parse_and_say_so(options, query, source):
    why = explain(NCDClassifier(1, **options).fit(["some text"], [0]), query)
    pair = why.neighbors[0].pair
    assert pair.block == "lz77"
    assert pair.total_bits == pytest.approx(fastncd.compressed_length(pair.data, compressor="lz77"))
    said = re.findall(r"This is the lz77 parse; the distance came from (.*)\.", str(why))
    assert said == ([source] if source else [])


@pytest.mark.parametrize("order", ORDERS)
def test_only_what_crosses_between_the_texts_is_a_passage(order):
    pair = pair_of("QQQ-QQQ-QQQ<shared words>", "(shared words)zzz+zzz+zzz", order=order)
    assert pair.passages == [("shared words", 12, 1)]


def test_a_reference_over_the_seam_keeps_only_the_part_that_crosses():
    assert pair_of("0abcd", "abcd abcd abcd").passages == [("abcd", 1, 0)]
    assert pair_of("0xyzw", "xyzwxyzw", separator="").passages == [("xyzw", 1, 0)]


@pytest.mark.parametrize("order", ORDERS[:2])
@pytest.mark.parametrize(
    "alphabet",
    [
        "丁七万丈三",
        "ሀሁሂሰሱ",
        ["e", "e\u0301", "e\u0300", "é", "è", "कि", "का", "क"],
        ["👍", "👍🏽", "👩\u200d💻", "👩", "💻", "🇩🇪", "🇩🇰", "🇪🇪"],
    ],
)
def test_a_highlight_never_splits_a_character(alphabet, order):
    rng, found = random.Random(0), 0
    for _ in range(20):
        pieces = [rng.choices(alphabet, k=30) for _ in range(2)]
        texts = ["".join(piece) for piece in pieces]
        for text, *starts in pair_of(*texts, order=order).passages:
            found += 1
            for whole, piece, start in zip(texts, pieces, starts, strict=True):
                assert whole[start : start + len(text)] == text
                assert {start, start + len(text)} <= {0, *np.cumsum([len(p) for p in piece])}
    assert found > 40


def test_bytes_that_are_not_utf8_are_spelled_out():
    why = explain(NCDClassifier(1).fit([b"le caf\xe9 noir"], [0]), b"un caf\xe9 noir")
    assert r"un[ caf\xe9 noir]" in str(why)
    assert r" caf\xe9 noir" in Page(why.to_html(detail=True).encode().decode()).marks


@pytest.mark.parametrize("rule", TIE_BREAKS)
def test_a_tie_is_told(rule):
    texts = [TEST[0][:size] for size in (80, 60, 50, 5)] + ["#"]
    model = NCDClassifier(4, weights="uniform", tie_break=rule).fit(texts, list("ABBAB"))
    why = explain(model, TEST[0])
    assert [near.index for near in why.neighbors] == [0, 1, 2, 3]
    expected = {
        "decrement": "B leads once the furthest neighbours are dropped",
        "nearest": "A has the nearest neighbour",
        "distance": "B has the least summed distance",
        "prior": "B has the most training texts",
        "random": f"{model.predict(TEST[:1])[0]} was drawn at random",
    }
    assert why.tie == f"Tie between A and B. By the rule '{rule}', {expected[rule]}."
    assert why.tie in str(why)
    assert explain(model.set_params(n_neighbors=3), TEST[0]).tie is None


def test_a_tie_that_the_rule_leaves_is_told():
    model = NCDClassifier(2, tie_break="prior").fit(["same", "same"], [7, 3])
    text = str(explain(model, "same"))
    assert "a tie remained, and 3 is the first label in sorted order" in text
    assert "only its copies there vote" in text


def test_a_pipeline_shows_the_cleaned_texts():
    model = make_pipeline(TextCleaner(lowercase=True), NCDClassifier(1))
    why = explain(model.fit(["A RED WINE", "GRASS"], [0, 1]), "My Red Wine", training_rows=[4, 9])
    assert "my[ red wine]" in str(why)
    assert "after cleaning" in str(why)
    assert why.neighbors[0].row == 4


def test_long_texts_show_their_highlighted_stretch(monkeypatch):
    rng = random.Random(0)
    before, after = ("".join(rng.choices("абвгдежзиклмн", k=3000)) for _ in range(2))
    model = NCDClassifier(1).fit([before + TEST[0] + after], [0])
    why = explain(model, TEST[0])
    assert TEST[0][1:] in str(why)
    assert len(str(why)) < 1500
    assert after in why.to_text(full=True)
    monkeypatch.setattr(votes_module, "MAX_PAIR_TEXT", 101)
    assert "Only the first" in str(explain(model, TEST[0]))


@pytest.mark.parametrize("kind", [NCDClassifier, fastncd.CrossEntropyClassifier])
def test_users_text_stays_text(kind):
    model = kind().fit([HOSTILE + " one", "another text"], [HOSTILE, "<b>"])
    why = explain(model, HOSTILE)
    for html in why.to_html(detail=True), why._repr_html_():
        page = Page(html)
        assert not page.tags & {"script", "img", "b"}
        assert '<script>alert(1)</script> "><img src=x> \\x1b[31m' in page.text
        assert "&amp;" in page.text
    console = Console(force_terminal=True, color_system="standard", no_color=False, width=500)
    with console.capture() as colored:
        console.print(why)
    assert "\x1b[30;106m" in colored.get()
    for shown in colored.get(), why.to_text(detail=True):
        assert "\x1b[31m" not in shown
        assert r"\x1b[31m [bold]:smile: \u202e" in shown


class TestClassModels:
    @pytest.mark.parametrize(
        "model",
        [
            *map(fastncd.CrossEntropyClassifier, ["ppm", "gzip", "zstd"]),
            fastncd.MixtureClassifier(),
        ],
        ids=repr,
    )
    def test_passages_favour_the_class_that_has_them(self, model):
        texts = [
            "the goalkeeper saved a penalty kick",
            "mortgage interest is rising",
            "多云转晴有小雨",
        ]
        model.fit(texts, ["sport", "money", "weather"])
        why = explain(model, "the goalkeeper saved a penalty kick: 多云转晴")
        assert (why.prediction, why.runner_up) == ("sport", "weather")
        assert "".join(word.text for word in why.words) == why.text
        toward, against = (
            "".join(p.text for p in why.passages if p.share * s > 0) for s in (1, -1)
        )
        assert "goalkeeper" in toward
        assert set(against) & set("多云转晴")
        assert not set(toward) & set("多云转晴")
        assert all(why.text.startswith(p.text, p.start) for p in why.passages)
        assert "for weather" in Page(why.to_html(detail=True)).marks

    def test_a_words_contribution_is_the_sum_of_its_bytes(self):
        model = fastncd.CrossEntropyClassifier().fit(["café noir", "thé vert"], [0, 1])
        costs = model.byte_costs("café vert noir")
        sums = np.array([(costs[1] - costs[0])[a:b].sum() for a, b in [(0, 6), (6, 11), (11, 15)]])
        shares = [word.share for word in explain(model, "café vert noir").words]
        assert shares == pytest.approx(sums / abs(sums).sum(), rel=1e-4)

    @pytest.mark.parametrize("method", ["mixture", "ppm", "class-gzip", "class-zstd"])
    @pytest.mark.parametrize("n_classes", [2, 4])
    def test_what_is_shown_adds_up_to_the_decision(self, method, n_classes):
        rows = [row for row in zip(TRAIN, LABELS, strict=True) if row[1] in CLASSES[:n_classes]]
        model = make_method(method).fit(*zip(*rows, strict=True))
        for text in *TEST[:6], "", "of the", "é ".join(TEST) * 120:
            why = explain(model, text)
            assert why.prediction == model.predict([text])[0]
            if method == "mixture":
                scores = np.ravel(model.decision_function([text]))
            else:
                scores = -model.code_lengths([text])[0]
            *_, second, first = sorted([0, *scores] if len(scores) == 1 else scores)
            assert why.margin == pytest.approx(first - second, abs=0.02)
            assert added_up(why) == pytest.approx(why.margin)
            assert not 0 < len(text) < 100_000 or why.rest == pytest.approx(0, abs=1e-3)
            for top in None, 1:
                ((*parts, total),) = tables_of(why.to_text(top=top))
                assert total == pytest.approx(why.margin, abs=1e-3)
                assert sum(parts) == pytest.approx(total, abs=0.01)

    def test_a_text_is_split_to_its_end_among_25000_classes(self):
        texts = [
            chr(0x4E00 + number % 20_000) + chr(0x4E00 + number // 2) for number in range(25_000)
        ]
        texts[7] = "the goalkeeper saved a penalty"
        model = fastncd.MixtureClassifier().fit(texts, range(25_000))
        why = explain(model, "and " * 2_000 + texts[7])
        assert "".join(word.text for word in why.words) == why.text
        assert added_up(why) == pytest.approx(why.margin)
        assert why.margin >= 0

    def test_each_of_several_labels_is_explained(self):
        model = fastncd.MixtureClassifier().fit(*TAGGED)
        text = f"{TRAIN[1]} urgently"
        why, scores = explain(model, text), model.decision_function([text])[0]
        assert ([why.prediction], [why.confidence]) == model.predict_labels([text])
        assert set(why.prediction) == {LABELS[1], "urgent"}
        *predicted, missed = why.evidence
        assert predicted == why.prediction
        for label, evidence in why.evidence.items():
            assert added_up(evidence) == pytest.approx(scores[model.classes_ == label], abs=1e-3)
        assert "urgently" in max(why.evidence["urgent"].words, key=lambda word: word.share).text
        assert f"Why not {missed}" in str(why)
        assert [sum(parts) > 0 for *parts, _ in tables_of(str(why))] == [True, True, False]

    def test_an_empty_text_and_a_single_class(self):
        model = fastncd.CrossEntropyClassifier().fit(["a", "b"], [0, 1])
        assert "Runner-up" in explain(model, "").to_text(detail=True)
        assert "no other class" in str(explain(model.fit(["a"], [0]), "text"))


def test_what_cannot_be_explained():
    with pytest.raises(NotFittedError):
        explain(NCDClassifier(), "text")
    with pytest.raises(TypeError, match="classifiers that use compression"):
        explain(fastncd.baselines.make_baseline(), "text")
    with pytest.raises(TypeError, match="str or bytes, not list"):
        explain(NCDClassifier().fit(["a"], [0]), ["text"])
