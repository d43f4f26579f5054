import pytest
from table_files import HEADER, ROWS, delimited, every_row, pairs, parquet, workbook

from fastncd import read_table
from fastncd.io.tables import class_finder, open_table


def test_a_class_called_text_is_not_a_header(write):
    path = write("t.tsv", "image\tan owl\n\ntext\ta letter\nimage\ta cat\n")
    assert pairs(path) == [("image", "an owl"), ("text", "a letter"), ("image", "a cat")]


def test_choosing_columns(write):
    path = write("t.csv", "Kind,Title,Body\na,Hello,there\nb,,alone\n")
    expected = [("a", "Hello there"), ("b", "alone")]
    assert pairs(path, text_column=["title", "body"], label_column="kind") == expected
    assert pairs(path, text_column=[2, 3], label_column=1) == expected
    assert "`header=False`" in read_table(path, text_column=2).notes[0]
    assert read_table(write("t.txt", "one\ntwo, three\n"), text_column="body").texts == [
        "one",
        "two, three",
    ]


def test_no_header(write):
    assert pairs(write("t.csv", delimited(ROWS, ";")), header=False) == ROWS
    assert pairs(write("t.xlsx", workbook(A=ROWS)), header=False) == ROWS
    assert pairs(write("t.tsv", "x\ta\ny\tb\n"), text_column=1) == [("a", "x"), ("b", "y")]
    assert "first tab" in read_table(write("t.tsv", "a\tx\t1\na\ty\t2\n")).notes[0]
    wide = write("wide.csv", "a,Hello,there\n")
    assert pairs(wide, header=False, text_column=[2, 3]) == [("a", "Hello there")]
    with pytest.raises(ValueError, match="3 columns and no header"):
        read_table(wide, header=False)


def test_labels_keep_their_spelling(write):
    labels = ["007", "7", "7.0", "NA", "-1", "a", "A"]
    path = write("t.csv", delimited([HEADER, *((label, "x") for label in labels)]))
    assert read_table(path, exact_labels=True).labels == labels
    assert read_table(write("t.csv", "label,text\ncafé,a\ncafe\u0301,b\n")).labels == ["café"] * 2
    assert pairs(write("t.xlsx", workbook(A=[HEADER, (7, 1.5)]))) == [("7", "1.5")]
    assert pairs(write("t.jsonl", '{"label": 0, "text": "a"}')) == [("0", "a")]


def test_empty_rows_are_dropped_from_training_data_only(write):
    path = write("t.csv", "label,text\na,one\n\nb, \nc,two\n")
    table = read_table(path)
    assert (table.texts, table.rows) == (["one", "two"], [1, 4])
    assert "left out: 2, the first being row 2" in table.notes[0]
    assert "row 2" in read_table(write("t.txt", "one\n\ntwo\n")).notes[0]
    assert every_row(path) == [(1, "one"), (2, ""), (3, ""), (4, "two")]
    assert every_row(write("t.txt", "one\n\ntwo\n")) == [(1, "one"), (2, ""), (3, "two")]
    assert every_row(write("t.jsonl", '{"id": 1}\n{"TEXT": "a"}\n')) == [(1, ""), (2, "a")]
    assert every_row(write("t.parquet", parquet(text=[None, "a"]))) == [(1, ""), (2, "a")]


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("t.csv", "label,text\na|b,one\nc,two\n", "'a|b' is taken as one class"),
        ("t.csv", 'label, text\na, "Stop\nb, two\nc, 5"\nd, four\n', "stray quote"),
    ],
)
def test_a_likely_slip_gets_a_note(write, name, content, note):
    assert note in read_table(write(name, content)).notes[0]


def test_a_first_field_is_a_label_only_if_the_model_knows_such_labels(write):
    def rows(content, **options):
        with open_table(write("t", content), classes=["billing", "praise"], **options) as reader:
            return [(record.label, record.text) for record in reader]

    assert rows("my card was stolen\tthanks\n") == [("", "my card was stolen\tthanks")]
    assert rows("Praise\tthanks\nnew\tlabel too\n") == [("Praise", "thanks"), ("new", "label too")]
    assert rows("7\tthanks\n", text_column=2)[0][1] == "thanks"
    assert rows("a\tb\n", lines=True) == [("", "a\tb")]
    with pytest.raises(ValueError, match="'Art', 'Satz'"):
        rows("Art\tSatz\nbilling\tzweimal bezahlt\npraise\tdanke\n")
    with pytest.raises(ValueError, match="not in the first column"):
        rows("charged twice\tbilling\nthanks\tpraise\n")


def test_labels_before_a_space_are_pointed_out(write):
    with open_table(
        write("t.txt", "spam win now\nham see you\n"), classes=["spam", "ham"]
    ) as reader:
        assert "a label, a space and a text" in reader.notes[0]
    with open_table(write("t.txt", "spam again\nsee you\n"), classes=["spam", "ham"]) as reader:
        assert reader.notes == []


def test_number_labels_match_however_they_are_written():
    find = class_finder(["1", "0", "-1", "2.5", "1" * 40])
    spellings = ["1.0", "+1", "01", "0.0", "-1.00", "2.50", "10", "1" * 39 + "2"]
    assert [find(label) for label in spellings] == ["1", "1", "1", "0", "-1", "2.5", None, None]


def test_ratings_and_numbered_answers_are_classes(write):
    for labels in ([f"{i / 2}" for i in range(10)] * 2, [f"{i}" for i in range(30)]):
        content = delimited([HEADER, *((label, "x") for label in labels)])
        assert read_table(write("t.csv", content)).labels == labels


def test_a_table_shows_itself_briefly_and_safely(write):
    rows = [("<b>", "<script>" + "x" * 9999), ("a", "y")] * 500
    table = read_table(write("t.csv", delimited([HEADER, *rows])))
    assert repr(table) == "<Table of 1,000 texts, 2 classes>"
    page = table._repr_html_()
    assert len(page) < 6000
    assert "&lt;script&gt;" in page
    assert "<b>" not in page
