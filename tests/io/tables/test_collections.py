import gzip
import io
import json
import pickle

import pyarrow as pa
import pytest
from table_files import CLEAN, JSONL, PARQUET, ROWS, every_row, pairs, parquet

from fastncd import read_table
from fastncd.io.tables import line_batches, open_table


def shard(*numbers, **more):
    records = ({"text": f"t{n}", "label": "a", **more} for n in numbers)
    return gzip.compress("".join(json.dumps(record) + "\n" for record in records).encode())


def test_a_folder_of_tables_is_one_table(write, tmp_path):
    write("d/part-0.jsonl.gz", shard())
    write("d/part-2.json.gz", shard(1, 2))
    write("d/part-9.csv", "Text,label\nt3,a\n")
    write("d/part-10.parquet", parquet(label=["a"], text=["t4"]))
    for beside in ("_SUCCESS", "README.md", "dataset_info.json"):
        write(f"d/{beside}", "{}")
    assert every_row(tmp_path / "d") == [(n, f"t{n}") for n in range(1, 5)]
    with open_table(tmp_path / "d") as reader:
        assert reader.format == "mixed"
        assert reader.where(3).endswith("part-9.csv, row 1 (line 2)")
        for skip in range(5):
            assert [r for batch in reader.batches(skip) for r in batch.rows] == [
                *range(skip + 1, 5)
            ]


def test_a_shard_with_no_labels_is_not_learned_as_texts_that_have_none(write, tmp_path):
    write("d/0.csv", "label,text\na|b,one\n")
    write("d/1.json", "[]")
    write("d/1.csv", "\n")
    assert read_table(tmp_path / "d", label_separator="|").labels == [["a", "b"]]
    write("d/2.csv", "text\ntwo\n")
    with pytest.raises(ValueError, match=r"2\.csv differs.*skip_unlabelled"):
        read_table(tmp_path / "d", label_separator="|")


def test_several_files_are_one_table(write):
    assert pairs([write("a.csv", CLEAN), write("b.jsonl", JSONL), write("c", PARQUET)]) == ROWS * 3


def test_parquet_parts_with_no_extension_and_mixed_types(write, tmp_path):
    kinds = [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]
    for number, (kind, size) in enumerate(zip(kinds, [None, 1, 1.5], strict=True)):
        write(f"d/00000{number}_0", parquet(text=pa.array([f"t{number}"], kind), size=[size]))
    with open_table(tmp_path / "d", keep=["size"]) as reader:
        assert [(r.text, *r.kept) for r in reader] == [("t0", None), ("t1", 1), ("t2", 1.5)]
        assert reader.kept_schema == [("size", "any")]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train-0.csv", "test-0.csv"], "splits.*'test-0.csv', 'train-0.csv'"),
        (["train/0.csv", "validation/0.csv"], "splits"),
        (["train/spam/a.txt", "test/spam/b.txt"], "splits.*input_format='files'"),
        (["part-0.csv", "_delta_log/0.json"], "Delta"),
        (["a.csv", "b.txt"], "'a.csv'.*'b.txt'.*input_format='files'"),
    ],
)
def test_a_folder_that_is_not_one_table(write, tmp_path, names, message):
    for name in names:
        write(f"d/{name}", CLEAN)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "d")


def test_the_option_decides_what_a_folder_is(write, tmp_path):
    write("d/sheet/a.csv", "x,y\n1,2\n")
    with pytest.raises(ValueError, match=r"no column 'text'.*input_format='files'"):
        read_table(tmp_path / "d")
    assert pairs(tmp_path / "d", input_format="files") == [("sheet", "x,y\n1,2\n")]
    write("e/part-0", "one\ntwo\n")
    assert read_table(tmp_path / "e").texts == ["one\ntwo\n"]
    assert read_table(tmp_path / "e", input_format="lines").texts == ["one", "two"]


def test_only_the_files_that_are_not_text_give_bytes(write, tmp_path):
    picture = b"\x89PNG\r\n\x1a\n\0\0\xff"
    for name, content in [
        ("a.png", picture),
        ("b.fa", ">b\nac\ngt\n"),
        ("c", "é".encode("utf-16")),
    ]:
        write(f"d/{name}", content)
    assert every_row(tmp_path / "d", binary=True) == [(1, picture), (2, "ACGT"), (3, "é")]


def test_shards_are_read_alone_with_the_columns_of_all(write, tmp_path):
    write("d/lang=en/0.jsonl.gz", shard(1, 2))
    write("d/lang=fi/1.jsonl.gz", shard(3, id=7))
    write("d/lang=fi/2.jsonl.gz", shard())
    with open_table(tmp_path / "d", keep=True, classes=["a"]) as reader:
        assert [name for name, _ in reader.kept_schema] == ["text", "label", "lang", "id"]
        assert [batch.share for batch in reader.batches()][-1] > 0.5
        shards = pickle.loads(pickle.dumps(reader.shards()))
    assert [[(record.row, *record.kept) for record in shard] for shard in shards] == [
        [(1, "t1", "a", "en", None), (2, "t2", "a", "en", None)],
        [(1, "t3", "a", "fi", 7)],
        [],
    ]


def test_json_lines_are_handed_on_unchanged(write):
    lines = ['{ "n":1.10,  "text":"caf\\u00e9"}', '{"text": "é\u2028", "big": 1e999}']
    with open_table(write("t.jsonl", "\r\n\r\n".join(lines)), verbatim=True) as reader:
        assert [line for batch in reader.batches() for line in batch.lines] == lines


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", b'{"text": "a"}\n{"text": \n{"text": "b"}'),
        ("t.jsonl", b'{"text": "a"}\n[1]\n{"text": "b"}'),
        ("t.jsonl", b'{"text": "a"}\n{"text": {"x": "y"}}\n{"text": "b"}'),
        ("t.jsonl", b'{"text": "a"}\n{"text": "x", "id": "\xff"}\n{"text": "b"}'),
        ("t.jsonl", b'{"text": "a"}\n{"text": "' + b"x" * 300_000 + b'"}\n{"text": "b"}'),
        ("t.tsv", b"x\ta\nno tab\nx\tb\n"),
        ("t.txt", b"a\n\xff\nb"),
        ("t.csv", b"1,a\n2,x,y\n3,b\n"),
        ("t.csv", b'1,a\n2,"x"y\n3,b\n'),
        ("t.csv", b"1,a\n\xff,x\n3,b\n"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_malformed_record_is_named_or_counted(write, monkeypatch, name, content):
    monkeypatch.setattr("fastncd.io.tables.decoding.MAX_TEXT_BYTES", 200_000)
    path, options = write(name, content), {"encoding": "utf-8", "header": name != "t.csv"}
    with pytest.raises(ValueError, match=f"{name}, line 2: "):
        every_row(path, **options)
    with open_table(path, skip_bad_rows=True, **options) as reader:
        batches = list(reader.batches())
    assert [text for batch in batches for text in batch.texts] == ["a", "", "b"]
    assert [row for batch in batches for row in batch.faults] == [2]


def test_a_bad_first_line_is_a_bad_row_too(write):
    path = write("t.jsonl", 'oops\n{"text": "a"}\n')
    assert every_row(path, skip_bad_rows=True) == [(1, ""), (2, "a")]


def test_a_quote_that_swallows_rows_is_never_skipped(write):
    with pytest.raises(ValueError, match="line 2: a quote opens"):
        every_row(write("t.csv", 'id,text\n1,"a\n2,b\n3,c\n'), skip_bad_rows=True)


@pytest.mark.parametrize(
    ("encoding", "bad"), [("utf-8", b"\xff"), ("utf-16-le", b"\x00\xdc"), ("shift_jis", b"\x81 ")]
)
@pytest.mark.parametrize("size", [1, 7, 40])
def test_every_live_line_gives_one_row(monkeypatch, encoding, bad, size):
    monkeypatch.setattr("fastncd.io.tables.decoding.MAX_TEXT_BYTES", 50)
    pipe = io.BytesIO("字\r\n".encode(encoding) + bad + f"\n{'x' * 200}\n\nlast".encode(encoding))
    batches = list(line_batches(lambda _: pipe.read(size), encoding))
    assert [text for batch in batches for text in batch.texts] == ["字", "", "", "", "last"]
    assert [row for batch in batches for row in batch.faults] == [2, 3]
