import csv
import json
import re
import sys
from html.parser import HTMLParser

import pytest

import fastncd
from fastncd.cli import main
from fastncd.sample import load_sample

TEXTS, LABELS, TEST_TEXTS, TEST_LABELS = load_sample()


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("train.csv", LABELS, TEXTS)
    write("test.csv", TEST_LABELS, TEST_TEXTS)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return run


def write(path, labels, texts):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *zip(labels, texts, strict=True)])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_demo(run, monkeypatch):
    monkeypatch.setattr("fastncd.cli.demo._TIMING_SECONDS", 1e-9)
    out = run("demo").out
    right = (fastncd.NCDClassifier().fit(TEXTS, LABELS).predict(TEST_TEXTS) == TEST_LABELS).sum()
    assert f"({right} of 60)  gzip NCD" in out
    assert "model-written, model-labelled" in out
    assert re.search(r"Python loop +1 thread +[\d,]+ pairs/s", out)
    assert "All 14,400 distances equal" in out or "zlib-ng" in out


def test_demo_fails_if_the_numbers_differ(run, monkeypatch):
    monkeypatch.setattr("fastncd.cli.demo._TIMING_SECONDS", 1e-9)
    monkeypatch.setattr("fastncd.cli.demo._python_has_zlib_ng", lambda: False)
    monkeypatch.setattr("fastncd.cli.demo.python_loop", lambda *_: [[-1.0] * 240] * 60)
    assert "14,400 of 14,400 distances differ" in run("demo", status=1).err


def test_no_file_runs_the_sample_on_the_base_install(run, monkeypatch):
    for extra in "jinja2", "matplotlib", "lightgbm", "gensim", "skops":
        monkeypatch.setitem(sys.modules, extra, None)
    out, err = run("compare")
    assert "bundled sample" in err
    assert re.search(r"^majority +0\.200", out, re.MULTILINE)
    assert "uniform, share tied" in out
    assert 'pip install ".[report]"' in run("compare --report r.html", status=1).err


def test_json_is_alone_on_standard_output_and_rows_are_the_files(run):
    write("test.csv", ["", *TEST_LABELS, LABELS[0]], ["", *TEST_TEXTS, TEXTS[0]])
    found = json.loads(run("compare train.csv test.csv --json --method lz77 --shots 2,3").out)
    table = fastncd.read_table("test.csv")
    assert found["audit"]["leaked_rows"] == [table.rows[-1]]
    best = found["methods"][0]
    assert best["name"] == found["winner"] == "lz77"
    assert [point["shots"] for point in best["shots"]] == [2, 3]
    for mistake in best["mistakes"]:
        assert table.texts[table.rows.index(mistake["row"])] == mistake["text"]


@pytest.mark.parametrize("method", ["lz77", "tfidf-logistic", "char-knn", "counts-nb"])
def test_classify_reproduces_the_score_with_the_flags_recommended(run, method):
    out = run(f"compare train.csv test.csv --method {method},tfidf-svm --tune --clean stem").out
    accuracy = float(re.search(rf"^{method} +(\S+)", out, re.MULTILINE)[1])
    flags = re.search(rf"^  {method}: (.*)", out, re.MULTILINE)[1]
    out = run(f"classify train.csv test.csv -o out.csv --method {method} {flags} --clean stem").out
    assert f"({round(accuracy * 60)} of 60 right)" in out


def test_markup_in_texts_and_labels_stays_text(run, tmp_path):
    names = {
        "space": "<script>alert(1)</script>",
        "money": '"><img src=x onerror=alert(2)>',
        "cooking": "\x1b[31m[bold]$\\frac$ 烹饪",
    }
    labels = [names.get(label, label) for label in LABELS]
    write("train.csv", labels, TEXTS)
    text = "</td><script>alert(3)</script> ሰላም {{ 7 * 7 }}"
    write("test.csv", [*names.values(), "\x1b]0;x\x07<b>"], [*TEXTS[:3], text])
    out = run("compare train.csv test.csv --method lz77 --shots 1 --report r.html").out
    html = (tmp_path / "r.html").read_text("utf-8")
    assert "\x1b" not in out + html
    page = Page(html)
    assert {"script", "img", "b", "link", "iframe"}.isdisjoint(page.tags)
    assert all(shown in page.text for shown in (text, names["space"], names["money"], "烹饪"))
    assert page.tags.count("svg") == 3
    for name, value in page.attributes:
        assert not name.startswith("on")
        assert not name.endswith(("src", "href")) or value.startswith("#")


def test_a_closed_pipe_does_not_cost_the_report(run, tmp_path, monkeypatch):
    def closed(_):
        raise OSError("the pipe is closed")

    monkeypatch.setattr("fastncd.cli.compare.say", closed)
    run("compare --method counts-nb --report r.html", status=1)
    assert "counts-nb has the best accuracy" in (tmp_path / "r.html").read_text("utf-8")


def test_a_report_on_many_classes_stays_small_and_a_methods_name_stays_text():
    name = "<script>$x^$"
    found = fastncd.compare(TEXTS, [row % 120 for row in range(240)], methods={name: "lz77"})
    page = Page(found.to_html())
    assert "The 100 classes with the most mistakes, of 120" in page.text
    assert name in page.text
    assert "script" not in page.tags


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train.csv --report train.csv", "refusing to write"),
        ("train.csv --shots five", "--shots takes whole numbers"),
        ("train.csv --draws 3", "--draws applies to --shots"),
        ("train.csv test.csv --folds 3", "--folds applies only without TEST"),
        ("train.csv --method char-svm -k 3", "-k does not apply"),
        ("train.csv --vectors absent.txt", "absent.txt"),
        ("absent.csv", "absent.csv"),
        ("- -", "one file only"),
    ],
)
def test_refusals(run, line, message):
    assert message in run(f"compare {line}", status=1).err


def test_test_rows_are_scored_as_classify_scores_them(run):
    write("typed.csv", ["", *map(str.upper, TEST_LABELS)], ["no label", *TEST_TEXTS])
    clean, typed = (
        json.loads(run(f"compare train.csv {name} --json --method lz77").out)["methods"][0]["score"]
        for name in ("test.csv", "typed.csv")
    )
    assert typed == clean
    assert clean["accuracy"] > 0.5
