import csv
import random

import pytest
from table_files import (
    CLEAN,
    HEADER,
    ROWS,
    delimited,
    every_row,
    pairs,
)

from fastncd import read_table
from fastncd.io.tables import open_table


def test_random_tables_come_back_as_written(write):
    rng = random.Random(0)
    pieces = [*",;|\t\"'\n\r \\#é字😀\x85\u2028\x1b", "text", "label", "NA", "word"]
    for _ in range(300):
        rows = [
            (rng.choice(["a", "007", "1.0", "x,y"]), "".join(rng.choices(pieces, k=8)) + ".")
            for _ in range(rng.randint(1, 6))
        ]
        content = delimited([HEADER, *rows], rng.choice(",;|\t"))
        assert pairs(write(rng.choice(["t.csv", "t.tsv", "t.txt"]), content)) == rows, content


def test_literal_tsv_merges_and_loses_no_row(write):
    rng = random.Random(1)
    pieces = ['"', '""', ",", ";", "\tx", " ", "\\", "word", "é", "\x0c", "\u2028", "\rx"]
    for _ in range(200):
        rows = [(rng.choice("ab"), "".join(rng.choices(pieces, k=5)) + '"') for _ in range(5)]
        end = rng.choice(["\n", "\r\n", "\t\n"])
        content = "".join(f"{label}\t{text}{end}" for label, text in rows)
        assert pairs(write(rng.choice(["t.tsv", "t.txt"]), content)) == rows, content


@pytest.mark.parametrize(
    "lines",
    [
        ['"Unclosed, and with a comma', "a\ttab", "plain"],
        ["Call, text, or write to us", "Thanks"],
        ["Call, text, or email me", "Yes, no, maybe"],
        ["> quoted mail", "and the answer"],
        ["Hello", "text", "label", "Check the font, text, label, and colour", "Bye"],
        ["Pasted from a sheet\t", "with an empty column\t"],
        ['{"looks": "like JSON"}', "but is not"],
    ],
)
def test_anything_else_is_one_text_a_line(write, lines):
    table = read_table(write("t.txt", "\n".join(lines)))
    assert (table.texts, table.labels) == (lines, None)


def test_two_stray_quotes_are_pointed_out(write):
    table = read_table(write("t.csv", 'label,text\na,x\nb,"one\na,two\nb,a 5"\n'))
    assert "line 3" in table.notes[0]
    assert read_table(write("t.csv", 'label,text\na,"Today\n$1,000 off"\n')).notes == []
    assert read_table(write("t.csv", 'label,text\na,"Hi,\nwell, yes"\n')).notes == []
    assert read_table(write("t.csv", 'label,text\na,"Hi\nit is late,go home"\n')).notes == []


def test_a_short_row_is_never_passed_over_in_silence(write):
    with open_table(write("t.csv", "id,text\n1,a\n2\n")) as reader:
        assert [record.text for record in reader] == ["a", ""]
    assert "line 3" in reader.notes[0]
    with pytest.raises(ValueError, match="line 2: 1 cells"):
        every_row(write("t.csv", "Hello, you\nthere\n"), header=False)


def test_lines_are_whole_wherever_a_block_ends(write, monkeypatch):
    for size in range(2, 40):
        monkeypatch.setattr("fastncd.io.tables.source._BLOCK", size)
        assert every_row(write("t.csv", CLEAN)) == list(enumerate((t for _, t in ROWS), 1))


def test_one_column_keeps_its_commas(write):
    assert read_table(write("t.csv", 'text\na, b\n"c; d"\n')).texts == ["a, b", "c; d"]


def test_a_five_megabyte_cell(write):
    rows = [("a", 'a "long"\ntext, ' * 350_000), ("b", "short")]
    assert pairs(write("t.csv", delimited([HEADER, *rows]))) == rows


@pytest.mark.parametrize(
    "texts",
    [
        ['"why was I charged', "twice", 'a cable of 6"'],
        ['"Express" shipping', 'a 27" screen'],
        ['"All of it in quotes"', "plain"],
        ['"Quoted, with a comma"', 'and a 5" disk'],
    ],
)
def test_quotes_that_no_writer_made_are_text(write, texts):
    assert read_table(write("t.txt", "\n".join(["text", *texts]))).texts == texts
    for name in ("t.tsv", "t.txt", "t"):
        content = "label\ttext\n" + "".join(f"a\t{text}\n" for text in texts)
        assert read_table(write(name, content)).texts == texts


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("rows", [ROWS, ROWS[:2]])
def test_a_headerless_tsv_may_be_quoted(write, quoting, rows):
    assert pairs(write("t.tsv", delimited(rows, "\t", quoting=quoting))) == rows
    ragged = delimited([(*row, "") for row in rows], "\t", quoting=quoting)
    assert pairs(write("t.tsv", ragged)) == rows


def test_a_nul_in_a_csv_cell(write):
    assert pairs(write("t.csv", "label,text\na,b\0c\na,café\n")) == [("a", "b\0c"), ("a", "café")]
