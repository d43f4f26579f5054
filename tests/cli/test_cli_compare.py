import csv
import json
import re
import shlex
import signal
import subprocess
import sys
from html.parser import HTMLParser
from types import SimpleNamespace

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
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return run


def write(path, labels, texts, header=("label", "text")):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *zip(labels, texts, strict=True)])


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
    assert f"({right} of 60)  --method ncd: exact gzip NCD" in out
    assert "model-written, model-labelled" in out
    assert re.search(r"Python loop +1 thread +[\d,]+ pairs/s", out)
    assert "All 14,400 distances equal" in out or "zlib-ng" in out


def test_demo_fails_if_the_numbers_differ(run, monkeypatch):
    monkeypatch.setattr("fastncd.cli.demo._TIMING_SECONDS", 1e-9)
    monkeypatch.setattr("fastncd.cli.demo._python_has_zlib_ng", lambda: False)
    monkeypatch.setattr("fastncd.cli.demo.python_loop", lambda *_: [[-1.0] * 240] * 60)
    assert "14,400 of 14,400 distances differ" in run("demo", status=1).err


def test_no_file_runs_the_sample_on_the_base_install(run, monkeypatch):
    for extra in "matplotlib", "lightgbm", "skops":
        monkeypatch.setitem(sys.modules, extra, None)
    out, err = run("compare")
    assert "bundled sample" in err
    assert re.search(r"^majority +0\.200", out, re.MULTILINE)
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


@pytest.mark.parametrize("method", ["lz77", "mixture", "tfidf-logistic", "char-knn", "counts-nb"])
def test_the_last_line_fits_the_winner_as_it_was_scored(run, method):
    for name, labels, texts in ("my train", LABELS, TEXTS), ("my test", TEST_LABELS, TEST_TEXTS):
        write(f"{name}.csv", labels, texts, header=("topic", "the post"))
    columns = "--text-column 'the post' --label-column topic"
    tune = "--tune" * ("-" in method)
    options = f"--method {method} {tune} --clean stem {columns}"
    out = run(f"compare 'my train.csv' 'my test.csv' {options}").out
    accuracy = float(re.search(rf"^{method} +(\S+)", out, re.MULTILINE)[1])
    program, fit = out.splitlines()[-1].split(maxsplit=1)
    assert program == "fastncd"
    run(fit)
    out = run(f"predict model.ncd 'my test.csv' -o out.csv {columns}").out
    assert f"({round(accuracy * 60)} of 60 right)" in out


def test_the_command_has_only_the_options_that_the_winner_takes(run):
    out, err = run("compare train.csv test.csv --method ncd,char-svm --metric cdm --seed 3")
    assert out.endswith("fastncd fit train.csv -o model.ncd --method char-svm --seed 3\n")
    assert re.search(r"\[1/2\] ncd: accuracy .*\n\[2/2\] char-svm: accuracy ", err)


STUCK_IN_THE_SECOND_METHOD = """
import sys, time
from fastncd import NCDClassifier
from fastncd.cli import main

def predict(*_, **__):
    print("stuck", file=sys.stderr, flush=True)
    time.sleep(1000)

NCDClassifier.ballots = predict
main("compare train.csv test.csv --method lz77,counts-nb --json --report r.html".split())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.usefixtures("run")
def test_ctrl_c_keeps_the_results_so_far(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", STUCK_IN_THE_SECOND_METHOD], **pipes) as child:
        try:
            assert "stuck\n" in iter(child.stderr.readline, "")
            child.send_signal(signal.SIGINT)
            out, _ = child.communicate(timeout=100)
        finally:
            child.kill()
    found = json.loads(out)
    assert (child.returncode, found["winner"], found["unfinished"]) == (
        130,
        "counts-nb",
        ["lz77"],
    )
    assert "had not finished: lz77" in (tmp_path / "r.html").read_text("utf-8")


def test_the_winners_mistakes_come_before_the_curves():
    page = fastncd.compare(*load_sample(), methods="lz77,char-svm").to_html()
    assert page.index("<details open><summary>char-svm") < page.index("Accuracy of lz77 against k")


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

    monkeypatch.setattr("fastncd.cli.reports.say", closed)
    run("compare --method counts-nb --report r.html", status=1)
    assert "counts-nb has the best accuracy" in (tmp_path / "r.html").read_text("utf-8")


def test_a_report_on_many_classes_stays_small_and_a_methods_name_stays_text():
    name = "<script>$x^$"
    found = fastncd.compare(TEXTS, [row % 120 for row in range(240)], methods={name: "lz77"})
    page = Page(found.to_html())
    assert "Commonest confusions" in page.text
    assert "Confusion matrix" not in page.text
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


@pytest.mark.parametrize(
    ("options", "shown"),
    [("lz77", True), ("lz77,char-svm", False), ("lz77,char-svm --k-table", True)],
)
def test_the_table_of_k_is_printed_for_a_winner_or_on_request(run, options, shown):
    assert ("uniform, share tied" in run(f"compare --method {options}").out) == shown


def test_saved_models_are_scored_as_they_are_with_the_rows_that_changed(run):
    models = {"old.ncd": 20, "new.ncd": 240}
    for name, rows in models.items():
        fastncd.save(fastncd.NCDClassifier().fit(TEXTS[:rows], LABELS[:rows]), name)
    old, new = (fastncd.load(name).predict(TEST_TEXTS) for name in models)
    line = "compare test.csv --model old.ncd --model new.ncd"
    found = json.loads(run(f"{line} --json").out)
    assert [(m["name"], m["score"]["accuracy"]) for m in found["methods"][:2]] == [
        ("new.ncd", (new == TEST_LABELS).mean()),
        ("old.ncd", (old == TEST_LABELS).mean()),
    ]
    assert [(c["row"], c["before"], c["after"]) for c in found["changes"]] == [
        (row, a, b) for row, (a, b) in enumerate(zip(old, new, strict=True), 1) if a != b
    ]
    out = run(f"{line} --report r.html").out
    assert f"{((old != TEST_LABELS) & (new == TEST_LABELS)).sum()} became right" in out
    assert "To fit" not in out

    out = run("compare train.csv test.csv --model old.ncd --method counts-nb").out
    assert "From old.ncd to counts-nb" in out
    assert out.endswith("--method counts-nb\n")
    assert "no training rows" in run(f"{line} --method ppm", status=1).err
    assert "needs a file" in run("compare --model old.ncd", status=1).err
    assert "refusing to write" in run(f"{line} --report new.ncd", status=1).err


def test_a_saved_model_with_numbers_for_classes_meets_a_files_digits(run):
    number = {label: n for n, label in enumerate(sorted(set(LABELS)))}.get
    model = fastncd.NCDClassifier().fit(TEXTS, list(map(number, LABELS)))
    fastncd.save(model, "ncd")
    write("test.csv", list(map(number, TEST_LABELS)), TEST_TEXTS)
    best = json.loads(run("compare test.csv --model ncd --json").out)["methods"][0]
    assert best["score"]["accuracy"] == model.score(TEST_TEXTS, list(map(number, TEST_LABELS)))


def test_the_last_line_suits_cmd_exe_and_fits_several_labels(run, monkeypatch):
    write("R&D notes.csv", [f"{label}|all" for label in LABELS], TEXTS)
    line = "compare 'R&D notes.csv' --method lz77 --folds 2 --label-separator '|'"
    out = run(line).out
    assert "lz77 has the best micro F1" in out
    run(out.splitlines()[-1].partition("fastncd")[2])
    assert "all" in fastncd.load("model.ncd").classes_
    monkeypatch.setattr("fastncd.cli.compare.sys", SimpleNamespace(platform="win32"))
    last = run(line).out.splitlines()[-1]
    assert last.startswith('  fastncd fit "R&D notes.csv" -o model.ncd --method lz77 ')
    assert last.endswith(' --label-separator "|"')
