import json

import pytest
from table_files import HEADER, delimited, parquet, workbook

from fastncd import read_table
from fastncd.cli.inputs import InputFlags

TEXTS = ["one", "two", "three", "four"]
LABELS = [["a"], ["b", "a"], [], ["b"]]
PAIRS = list(zip(LABELS, TEXTS, strict=True))


def table_of(labels):
    return delimited([HEADER, *((label, f"text {i}") for i, label in enumerate(labels))])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", "\n".join(json.dumps({"text": t, "label": c}) for c, t in PAIRS)),
        ("t.parquet", parquet(text=TEXTS, label=LABELS)),
        ("t.txt", "__label__a one\n__label__b __label__a two\nthree\nfour __label__b __label__b"),
    ],
)
def test_lists_are_several_labels(write, name, content):
    table = read_table(write(name, content))
    assert (table.texts, table.labels) == (TEXTS, LABELS)
    assert repr(table) == "<Table of 4 texts, 2 classes>"


def test_a_list_far_down_makes_every_label_a_list(write):
    content = '{"text": "x", "label": "a"}\n' * 20_000 + '{"text": "y", "label": ["a", "b"]}'
    assert read_table(write("t.jsonl", content)).labels == [["a"]] * 20_000 + [["a", "b"]]


@pytest.mark.parametrize("separator", "|#;,")
def test_joined_labels_are_refused_until_an_option_decides(write, separator):
    cells = [f"{separator} ".join(labels) for labels in LABELS]
    assert read_table(write("t.csv", table_of(cells)), label_separator=separator).labels == LABELS
    path = write("t.csv", table_of(filter(None, cells)))
    with pytest.raises(ValueError, match=f"row 2.*label_separator='[{separator}]'.*exact_labels"):
        read_table(path)
    assert read_table(path, exact_labels=True).labels == ["a", f"b{separator} a", "b"]


def test_a_separator_inside_a_name_joins_nothing(write):
    labels = ["C", "C#", "Food, drink", "Food", "[Bug]"]
    assert read_table(write("t.csv", table_of(labels))).labels == labels


@pytest.mark.parametrize(
    ("label", "cause"),
    [('{"choices": ["a", "b"]}', "JSON"), ("['a', 'b']", "JSON"), ("__label__b", "fastText")],
)
def test_labels_that_hold_another_format_are_refused(write, label, cause):
    with pytest.raises(ValueError, match=f"row 2.*{cause}.*exact_labels"):
        read_table(write("t.csv", table_of(["a", label])))


def test_fasttext_labels_that_a_comma_joins(write):
    path = write("t.txt", "__label__a,__label__b one\n__label__a two\n")
    with pytest.raises(ValueError, match="label_separator=','"):
        read_table(path)
    assert read_table(path, label_separator=",").labels == [["a", "b"], ["a"]]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_partly_labelled_file_of_groups(write, name):
    rows = [("row", "group", "label_order", "text", "Label"), (1, 1, 2, "one", "a")]
    rows += [(2, 1, 3, "two", ""), (3, 2, 1, "three", "b")]
    path = write(name, delimited(rows) if name == "t.csv" else workbook(A=rows))
    with pytest.raises(ValueError, match=r"row 2.*`skip_unlabelled=True`"):
        read_table(path)
    table = read_table(path, skip_unlabelled=True)
    assert (table.rows, table.labels) == ([1, 3], ["a", "b"])
    assert "no label, left out: 1" in table.notes[0]


def test_the_commands_refuse_one_class_and_note_a_class_a_row(write, capsys):
    path = write("t.csv", table_of("aaa"))
    with pytest.raises(ValueError, match=r"row 1.*'a'.*exact_labels"):
        InputFlags().training(path)
    assert InputFlags(exact_labels=True).training(path).labels == ["a"] * 3
    assert len(InputFlags().training(write("t.csv", table_of("abcdefghijklmnop")))) == 16
    assert "16 rows have 16 classes" in capsys.readouterr().err


def test_a_test_file_takes_the_form_and_spelling_of_the_model(write):
    path = write("t.csv", table_of(["A", "b|a", ""]))
    split = InputFlags(label_separator="|")
    assert split.labelled(path, "ab", several=True)[2] == [["a"], ["b", "a"], []]
    with pytest.raises(ValueError, match=r"row 2.*label_separator"):
        InputFlags().labelled(path, "ab", several=True)
    with pytest.raises(ValueError, match=r"row 2.*several labels"):
        split.labelled(path, "ab")
    assert InputFlags().labelled(path, ["a", "b", "b|a"])[::2] == ([1, 2], ["a", "b|a"])


def test_a_large_vocabulary_of_tags_may_tell_letter_cases_apart(write):
    with pytest.raises(ValueError, match="Spell them alike"):
        read_table(write("t.csv", table_of(["Turkey|a", "turkey"])), label_separator="|")
    path = write("t.csv", table_of(["Turkey|a", "turkey", *map(str, range(1000))]))
    assert read_table(path, label_separator="|").labels[:2] == [["Turkey", "a"], ["turkey"]]
