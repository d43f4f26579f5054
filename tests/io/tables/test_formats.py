import io
import sys

import openpyxl
import pandas as pd
import pytest
from table_files import FORMS, FRAME, HEADER, ROWS, pairs, parquet, workbook

from fastncd import read_table
from fastncd.io.tables import open_table


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(write, name):
    assert pairs(write(name, FORMS[name])) == ROWS


@pytest.mark.parametrize("name", ["clean.csv", "packed.csv.gz", "records", "table", "book.xlsx"])
def test_standard_input(write, monkeypatch, name):
    with write(name, FORMS[name]).open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert pairs("-") == ROWS


def test_a_folder_of_classes(write, tmp_path):
    write("d/spam/b.txt", "Win\r\nnow")
    write("d/007/deep/a.txt", "café".encode("utf-16"))
    for litter in ("d/README", "d/spam/.DS_Store", "d/.git/HEAD", "d/spam/Thumbs.db"):
        write(litter, "litter")
    assert pairs(tmp_path / "d") == [("007", "café"), ("spam", "Win\r\nnow")]
    assert read_table(tmp_path / "d/spam").labels is None


@pytest.mark.parametrize("name", ["t.txt", "t.train", "t.tsv", "t.csv"])
def test_fasttext_labels_leave_the_text(write, name):
    lines = [
        "__label__a my  card, twice",
        "__label__b\ttext",
        "at the end __label__a",
        " in __label__007 the a__label__middle \r",
    ]
    assert pairs(write(name, "\n".join(lines))) == [
        ("a", "my  card, twice"),
        ("b", "text"),
        ("a", "at the end"),
        ("007", "in the a__label__middle"),
    ]


@pytest.mark.parametrize("name", ["t.fasta", "t.fa.gz", "t.txt", "t"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_fasta_gives_one_named_text_a_record(write, name, end):
    content = end.join([">one, text", "ACGT", "acgn ", "", ";remark", ">none", ">two", "MK-V*"])
    table = read_table(write(name, content))
    assert (table.texts, table.names) == (["ACGTACGN", "MK-V*"], ["one, text", "two"])
    assert (table.labels, table.rows) == (None, [1, 3])


def test_a_folder_names_its_texts_and_unwraps_sequences(write, tmp_path):
    write("d/cat/a.fasta", ">Felis catus\nACGT\nTT\n")
    write("d/dog/b.txt", "bark")
    table = read_table(tmp_path / "d")
    assert (table.texts, table.names) == (["ACGTTT", "bark"], ["cat/a.fasta", "dog/b.txt"])


def test_half_an_emoji_costs_one_row(write):
    path = write("t.jsonl", '{"text": "a"}\n{"text": "b \\ud83d"}\n{"text": "c"}\n')
    with open_table(path) as reader:
        assert [[record.text for record in reader] for _ in "12"] == [["a", "", "c"]] * 2
    assert len(reader.notes) == 1
    assert "row 2" in reader.notes[0]


def test_a_folder_of_parquet_parts(write, tmp_path):
    for number in range(12):
        write(f"d/part.{number}.parquet", parquet(text=[f"t{number}"], label=["a"]))
    write("d/part.12.parquet", parquet(text=[None], label=[None]))
    write("d/_SUCCESS", "")
    assert pairs(tmp_path / "d") == [("a", f"t{number}") for number in range(12)]
    FRAME.replace("billing", "a/b c").to_parquet(tmp_path / "split", partition_cols=["label"])
    expected = [(label.replace("billing", "a/b c"), text) for label, text in ROWS]
    assert sorted(pairs(tmp_path / "split")) == sorted(expected)


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=[HEADER, *ROWS], Other=[["x"]])))
    book["Other"]["XFD1048576"] = "stray"
    book.save(tmp_path / "t.xlsx")
    assert pairs(tmp_path / "t.xlsx") == ROWS
    with pytest.raises(ValueError, match=r"'Other' spans over.*stray cell"):
        read_table(tmp_path / "t.xlsx", sheet="Other")


def test_excels_escape_for_a_carriage_return(write):
    assert pairs(write("t.xlsx", workbook(A=[HEADER, ("a", "b_x000D_c")]))) == [("a", "b\rc")]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.jsonl", "t.json", "t.parquet"])
def test_batches_resume_at_any_row(tmp_path, name):
    frame = pd.DataFrame({"id": map(str, range(20_000)), "label": "a"}).eval("text = id")
    path = tmp_path / name
    if "json" in name:
        frame.to_json(path, orient="records", lines=name == "t.jsonl")
    elif "sv" in name:
        frame.to_csv(path, sep="," if name == "t.csv" else "\t")
    else:
        frame.to_parquet(path)
    with open_table(path, keep=["id"]) as reader:
        for skip in (0, 1, 8192, 19_999, 20_000):
            batches = list(reader.batches(skip))
            assert [row for batch in batches for row in batch.rows] == [*range(skip + 1, 20_001)]
            assert [text for batch in batches for text in batch.texts] == [*frame.text[skip:]]
            assert all(batch[3:].kept == [batch.texts[3:]] for batch in batches)


def test_notes_of_one_kind_are_few(write):
    table = read_table(write("t.jsonl", '{"text": "a"}\n{"text": "b \\ud83d"}\n' * 500))
    assert len(table) == 500
    assert len(table.notes) == 11
    assert "not listed" in table.notes[9]


def test_json_on_one_line_may_be_longer_than_a_text(write, monkeypatch):
    monkeypatch.setattr("fastncd.io.tables.decoding.MAX_TEXT_BYTES", 1 << 20)
    frame = pd.DataFrame({"text": ["x" * 1000] * 3000})
    for orient in ("records", "columns"):
        assert len(read_table(write("t.json", frame.to_json(orient=orient)))) == 3000
