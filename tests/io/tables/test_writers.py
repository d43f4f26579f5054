import csv
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xopen import xopen

from fastncd.cli.output import OutputFlags
from fastncd.io.tables.writers import make_writer, spreadsheet_text

SCHEMA = {"row": "int", '100% "odd", name': "text", "share": "float", "flag": "bool"}


def write_table(path, format, schema, columns):
    OutputFlags(path, format).write_table(schema, columns)


def random_columns(rng):
    def text():
        return "".join(rng.choices([*',\t"\n\r %=é😀\\', "word"], k=rng.randrange(4)))

    makers = [lambda: rng.randint(-9, 9), text, rng.random, lambda: rng.random() < 0.5]
    gaps = rng.choice([0, 0.3])
    return [[None if rng.random() < gaps else make() for _ in range(6)] for make in makers]


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_the_csv_module_reads_back_what_was_written(format, separator):
    def expected(cell):
        return spreadsheet_text(cell) if isinstance(cell, str) else json.dumps(cell)

    rng, writer = random.Random(0), make_writer(format, SCHEMA)
    for _ in range(200):
        columns = random_columns(rng)
        text = (writer.start() + writer.encode(columns)).decode()
        rows = [
            ["" if c is None else expected(c) for c in row] for row in zip(*columns, strict=True)
        ]
        read = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
        assert list(read) == [list(SCHEMA), *rows]


def test_json_lines_are_what_the_json_module_writes():
    rng, writer = random.Random(1), make_writer("jsonl", SCHEMA)
    for _ in range(200):
        columns = random_columns(rng)
        records = (dict(zip(SCHEMA, row, strict=True)) for row in zip(*columns, strict=True))
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        assert writer.encode(columns).decode() == "".join(lines)
    assert b'"share": null' in writer.encode([[1], ["a"], [float("nan")], [True]])


CATEGORY = pa.dictionary(pa.int32(), pa.string())


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (CATEGORY, "a"),
        (pa.list_(CATEGORY), ["a", "b"]),
        (pa.large_list(pa.struct([("tag", CATEGORY)])), [{"tag": "a"}]),
        (pa.map_(pa.string(), CATEGORY), [("k", "a")]),
        (pa.list_(pa.int8(), 2), [1, 2]),
    ],
)
def test_nested_columns_reach_parquet(tmp_path, kind, cell):
    write_table(tmp_path / "out", "parquet", {"kept": kind}, [[cell, cell]])
    assert pq.read_table(tmp_path / "out").to_pydict() == {"kept": [cell, cell]}


def test_parquet_finds_the_type_of_json_values_over_all_row_groups(tmp_path, monkeypatch):
    parquet = pytest.importorskip("pyarrow.parquet")
    monkeypatch.setattr("fastncd.io.tables.writers._ROW_GROUP", 1)
    columns = {
        "id": [None, 2**60],
        "score": [1, 0.5],
        "meta": [{"tags": []}, {"tags": ["é"], "n": 1}],
        "mixed": [1, "one"],
        "empty": [{}, None],
    }
    write_table(tmp_path / "out", "parquet", dict.fromkeys(columns, "any"), [*columns.values()])
    assert parquet.read_table(tmp_path / "out").to_pydict() == columns | {
        "meta": [{"tags": [], "n": None}, {"tags": ["é"], "n": 1}],
        "mixed": ["1", "one"],
        "empty": ["{}", None],
    }


@pytest.mark.parametrize("compression", ["gz", "zst", "xz", "bz2"])
def test_the_extension_chooses_the_compression(tmp_path, compression):
    path = tmp_path / f"out.csv.{compression}"
    write_table(path, None, {"text": "text"}, [["a", "", "b"]])
    assert not path.read_bytes().startswith(b"text")
    with xopen(path) as file:
        assert file.read() == 'text\na\n""\nb\n'
