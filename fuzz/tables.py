"""Coverage-guided fuzzing of the table reader and of the reader of word vectors.

    pip install atheris
    python fuzz/tables.py -max_total_time=1200 -timeout=20 -rss_limit_mb=2048

The first bytes of an input choose a file name, the options and a block size, and the rest is the
file, which is also read as a folder's file and as a live pipe. A reader must return a result or
raise a plain ValueError, and a second pass must give the same rows as the first. The same bytes,
cut into texts and written by the csv and json modules, must also come back unchanged.
"""

import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import atheris
import pandas as pd

with atheris.instrument_imports(include=["fastncd"], enable_loader_override=False):
    from fastncd.baselines.vector_file import read_vectors
    from fastncd.io.tables import line_batches, open_table, read_table, source

FOLDER = tempfile.TemporaryDirectory()
NAMES = ["t", "t.csv", "t.tsv", "t.txt", "t.json", "t.jsonl", "t.fasta", "t.vec", "t.bin"]
NAMES += ["t.mbox", "t.eml", "t.xlsx"]
OPTIONS = [
    {},
    {"header": False},
    {"text_column": 2},
    {"text_column": ["title", "text"], "label_column": "kind"},
    {"text_column": [1, 3], "header": False},
    {"label_column": 2},
    {"text_column": "data.text", "label_column": "notes.0.tags"},
    {"label_separator": "|"},
    {"skip_unlabelled": True},
    {"input_format": "fasttext"},
    {"input_format": "jsonl"},
    {"encoding": "utf-16"},
    {"encoding": "cp1252"},
]
JOBS = [{}, {"classes": ["a", 1]}, {"keep": ["id"]}, {"lines": True}, {"keep": True}]
JOBS += [{"skip_bad_rows": True, "verbatim": True}, {"skip_bad_rows": True, "keep": True}]
BLOCK_SIZES = [source._BLOCK, 7, 40]
SEEDS = [
    b'Title\n\nid,label,text\n1,a,"x, ""y""\nz"\n2,1.0,caf\xe9\n',
    b'kind\ttitle\ttext\r\na\t"x\ty\r\nb\t"z"\t5"\r\n',
    b"intent\tsentence\na\tone\na\ttwo\n",
    b'label; text\na|b; "x\\"y"\n',
    b'{"text": "a \\ud83d", "label": ["a"]}\n{"Text": 1, "label": 1.5, "id": {}}\n',
    b'[{"text": "a", "label": true}, {"text": null}]',
    b'{"text": {"0": "a"}, "label": {"0": "b"}}',
    b"__label__a x\ny __label__b __label__c\n",
    b">one\nACGT\n;remark\n>two\nAC\n",
    b"2 2\na 0.5 1\nb 1e3 -2\n",
    b"1 1\nword \0\0\x80?\n",
    "label,text\na,b\n".encode("utf-16"),
    gzip.compress(b"label,text\na,b\n"),
    bz2.compress(b"label,text\n") + bz2.compress(b"a,b\n"),
    lzma.compress(b"label,text\n") + bytes(4) + lzma.compress(b"a,b\n"),
    b'{"data": {"text": "a"}, "notes": [{"tags": ["b", "c"]}]}\n{"data": [{"text": "b"}]}\n',
    b'{"data": [{"text": "a", "label": {"b": 1.0, "c": 0}, "answer": "reject"}]}',
    b"From a\nSubject: =?utf-8?q?caf=C3=A9?=\nContent-Transfer-Encoding: base64\n\naGk=\n\n"
    b"From b\nContent-Type: multipart/mixed; boundary=x\n\n"
    b"--x\nContent-Type: text/html; charset*=utf-8''latin-1\n\n<p>&#233;\n--x--\n",
]


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def exported(method, **options):
    frame, file = pd.DataFrame({"label": ["a", "b"], "text": ["one", None]}), io.BytesIO()
    getattr(frame.assign(id=[1.5, 2]), method)(file, **options)
    return file.getvalue()


with zipfile.ZipFile(io.BytesIO(exported("to_excel", index=False))) as book:
    WORKBOOK = {name: book.read(name) for name in book.namelist()}
SHEET = "xl/worksheets/sheet1.xml"
SEEDS += [zipped({"t.csv": SEEDS[0]}), WORKBOOK[SHEET]]
SEEDS += [
    exported("to_parquet", compression=None),
    exported("to_feather", compression="uncompressed"),
]


def refusing(read, *arguments, **options):
    """Call a reader. A subclass of ValueError is a library's error that nothing explained."""
    try:
        read(*arguments, **options)
    except ValueError as error:
        if type(error) is not ValueError or FOLDER.name not in str(error):
            raise


def read_twice(path, **options):
    with open_table(path, **options) as reader:
        rows = [(record.row, record.text, record.label) for record in reader]
        again = [text for batch in reader.batches(skip=1) for text in batch.texts]
        assert again == [text for _, text, _ in rows[1:]]
        assert [row for row, _, _ in rows] == list(range(1, len(rows) + 1))
        "".join(text + "".join(label or "") for _, text, label in rows).encode()
        shards = pickle.loads(pickle.dumps(reader.shards()))
        assert [record.text for shard in shards for record in shard] == [row[1] for row in rows]
        if rows:
            reader.where(len(rows))


def every_line_answers(data, size):
    pipe = io.BytesIO(data)
    batches = line_batches(lambda _: pipe.read(size), None)
    assert sum(map(len, batches)) == len(io.BytesIO(data).readlines())


def round_trip(data, choice):
    texts = [text for text in data.decode(errors="ignore").split("\0") if text.strip()]
    written = io.StringIO()
    if separator := ",;|\t "[choice % 5].strip(" "):
        rows = [("label", "text"), *(("a", text) for text in texts)]
        csv.writer(written, delimiter=separator).writerows(rows)
    else:
        written.writelines(json.dumps({"text": t}, ensure_ascii=False) + "\n" for t in texts)
    path = Path(FOLDER.name, "written.csv" if separator else "written.jsonl")
    path.write_bytes(written.getvalue().encode())
    assert not texts or read_table(path).texts == texts


def test_one_input(data):
    if len(data) < 4:
        return
    name, options, job, size = (
        choices[byte % len(choices)]
        for choices, byte in zip((NAMES, OPTIONS, JOBS, BLOCK_SIZES), data, strict=False)
    )
    path = Path(FOLDER.name, f"holds-{name}", name)
    path.parent.mkdir(exist_ok=True)
    # A workbook's checksums would stop every edit, so its input is the XML of the sheet.
    path.write_bytes(zipped(WORKBOOK | {SHEET: data[4:]}) if name == "t.xlsx" else data[4:])
    if name in ("t.vec", "t.bin"):
        refusing(read_vectors, path)
        return
    source._BLOCK = size
    refusing(read_twice, path, **options, **job)
    refusing(read_twice, [path.parent, path], **options, **job)
    refusing(read_table, path, **options, require_labels=True)
    every_line_answers(data[4:], size)
    source._BLOCK = max(size, 12)
    round_trip(data[4:], data[1])


if __name__ == "__main__":
    corpus = Path(__file__).with_name("corpus") / "tables"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS):
        for name in range(len(NAMES)):
            (corpus / f"seed-{number}-{name}").write_bytes(bytes([name, 0, 0, 0]) + seed)
    replays = any(not argument.startswith("-") for argument in sys.argv[1:])
    atheris.Setup(sys.argv if replays else [*sys.argv, str(corpus)], test_one_input)
    atheris.Fuzz()
