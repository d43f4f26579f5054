import json

import pytest
from running import read_csv, refusal, run, write_csv

from fastncd import audit
from fastncd.sample import load_sample

TEXTS, LABELS, TEST_TEXTS, TEST_LABELS = load_sample()
WRONG = next(label for label in LABELS if label != LABELS[3])
COLUMNS = ["file", "row", "kind", "score", "label", "suggestion", "other_row", "text"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """Each file starts with a row that has no text, so rows and positions differ by two."""
    monkeypatch.chdir(tmp_path)
    train = [*zip(LABELS, TEXTS, strict=True), (LABELS[7], f"={TEXTS[7]}")]
    train[3] = WRONG, TEXTS[3]
    test = [*zip(TEST_LABELS, TEST_TEXTS, strict=True), (LABELS[9].upper(), TEXTS[9].lower())]
    for name, rows in ("train.csv", train), ("test.csv", test):
        write_csv(name, [("label", "text"), ("", ""), *rows])


def test_each_kind_is_listed_with_the_rows_of_the_files():
    out = run("audit", "train.csv", "test.csv", "-o", "out.csv").out
    first, *_, duplicate, leak = rows = read_csv("out.csv")
    assert list(first) == COLUMNS
    assert [first[name] for name in COLUMNS if name != "score"] == [
        *("train", "5", "mislabelled", WRONG, LABELS[3], "", TEXTS[3])
    ]
    assert (duplicate["kind"], duplicate["row"], duplicate["other_row"]) == (
        "duplicate",
        "242",
        "9",
    )
    assert duplicate["text"] == f"'={TEXTS[7]}"
    assert list(leak.values()) == [
        "test",
        "62",
        "leak",
        "0.99",
        LABELS[9],
        "",
        "11",
        TEXTS[9].lower(),
    ]
    assert f"Listed {len(rows)} findings into out.csv" in out
    assert "in the training set: 0. Near-copies: 1." in out


def test_rows_go_to_standard_output_and_match_python():
    write_csv("train.csv", [("label", "text"), *zip([WRONG, *LABELS[1:]], TEXTS, strict=True)])
    _, out, err = run("audit", "train.csv", "--format", "jsonl", "--method", "ppm", "--seed", 4)
    expected = audit(TEXTS, [WRONG, *LABELS[1:]], method="ppm", random_state=4)
    rows = [json.loads(line) for line in out.splitlines()]
    assert rows
    assert [(row["row"], row["score"], row["other_row"]) for row in rows] == [
        (finding.position + 1, finding.score, None) for finding in expected
    ]
    assert f"Likely wrong labels: {len(rows)}." in err


def test_files_without_labels_are_checked_for_repeats():
    write_csv("bare.csv", [["text"], *([text] for text in TEXTS[:5])])
    assert "no labels to check" in run("audit", "bare.csv", "bare.csv", "-o", "out.csv").err
    assert [(row["kind"], row["label"]) for row in read_csv("out.csv")] == [("leak", "")] * 5


def test_with_several_labels_only_copies_are_listed():
    write_csv("tags.csv", [("label", "text"), ("a|b", TEXTS[0]), ("b", TEXTS[1]), ("", TEXTS[0])])
    write_csv("new.csv", [("label", "text"), ("b|a", TEXTS[1])])
    _, out, err = run("audit", "tags.csv", "new.csv", "--label-separator", "|", "-o", "out.csv")
    assert [(row["kind"], row["label"], row["suggestion"]) for row in read_csv("out.csv")] == [
        ("duplicate", "", "a|b"),
        ("leak", "a|b", "b"),
    ]
    assert "labels were not checked" in err
    assert "wrong labels" not in out


def test_nothing_found_leaves_the_header():
    write_csv("bare.csv", [["text"], *([text] for text in TEXTS[:5])])
    assert run("audit", "bare.csv").out == ",".join(COLUMNS) + "\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train.csv test.csv -o test.csv", "refusing to write"),
        ("train.csv -o out.docx", "cannot write"),
        ("train.csv --method bert", "unknown method"),
        ("absent.csv", "absent.csv"),
        ("- -", "one file only"),
    ],
)
def test_refusals(line, message):
    assert message in refusal("audit", *line.split())
