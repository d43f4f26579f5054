"""Each input format: how to write a table in it, and the plain Python way to read its texts.

As a script, `file_formats.py MODEL FILE OUT` is what a user would write for `fastncd predict`.
"""

import base64
import csv
import email
import glob
import io
import json
import mailbox
import os
import sys
import textwrap
import zipfile
from importlib import import_module
from itertools import chain
from pathlib import Path

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstandard"}
NAMES = [
    *("table.csv", "table.tsv", *(f"table.csv{suffix}" for suffix in COMPRESSORS), "table.zip"),
    *("records.jsonl", "array.json", "columns.json", "fasttext.txt", "sequences.fasta"),
    *("table.parquet", "parts", "table.xlsx", "table.arrow", "records.jsonl.gz", "shards"),
    *("nested.json", "inbox.mbox", "mail", "documents"),
]


def _open(path, mode):
    if path.suffix in COMPRESSORS:
        module = import_module(COMPRESSORS[path.suffix])
        return module.open(path, mode + "t", encoding="utf-8", newline="")
    return open(path, mode, encoding="utf-8", newline="")


def options(path):
    """What `read_table` needs to be told about a file."""
    return (
        {"text_column": "data.text", "label_column": "data.label"} if path.stem == "nested" else {}
    )


def _message(text):
    head = b"Subject: News\nContent-Type: text/plain; charset=utf-8\n"
    return head + b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(text.encode())


def _mail_text(file):
    message = email.message_from_binary_file(file)
    body = message.get_payload(decode=True).decode(message.get_content_charset())
    return f"{message['Subject']}\n\n{body}"


def write(path, texts, labels):
    """Write a table in the format that its name, one of NAMES, stands for."""
    import pandas as pd

    frame = pd.DataFrame({"label": labels, "text": texts})
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".arrow":
        frame.to_feather(path)
    elif path.name in ("documents", "mail"):
        for number, (label, text) in enumerate(zip(labels, texts, strict=True)):
            (path / label).mkdir(parents=True, exist_ok=True)
            if path.name == "mail":
                (path / label / f"{number}.eml").write_bytes(_message(text))
            else:
                (path / label / f"{number}.txt").write_bytes(text.encode())
    elif path.suffix == ".mbox":
        path.write_bytes(b"".join(b"From sender\n%b\n" % _message(text) for text in texts))
    elif path.stem == "nested":
        records = [{"data": record} for record in frame.to_dict("records")]
        path.write_text(json.dumps(records))
    elif path.name == "records.jsonl.gz":
        frame.to_json(path, orient="records", lines=True)
    elif path.name in ("parts", "shards"):
        path.mkdir()
        size = -(-len(frame) // 10)
        for part in range(10):
            rows = frame[part * size :][:size]
            if path.name == "parts":
                rows.to_parquet(path / f"part.{part}.parquet", index=False)
            else:
                rows.to_json(path / f"{part}.jsonl.gz", orient="records", lines=True)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    elif path.suffix in (".json", ".jsonl"):
        orient = "columns" if path.stem == "columns" else "records"
        frame.to_json(path, orient=orient, lines=path.suffix == ".jsonl")
    elif path.suffix == ".txt":
        path.write_text("".join(map("__label__{} {}\n".format, labels, texts)), "utf-8")
    elif path.suffix == ".fasta":
        to_bases = b"ACGT" * 64
        sequences = (text.encode().translate(to_bases).decode() for text in texts)
        path.write_text("".join(f">name\n{textwrap.fill(bases)}\n" for bases in sequences))
    else:
        frame.to_csv(path, sep="\t" if path.suffix == ".tsv" else ",", index=False)


def read(path):
    """The texts and labels of a file that `write` made, with no checks."""
    if path.name in ("documents", "mail"):
        names, texts = sorted(glob.glob("*/*", root_dir=path)), []
        for name in names:
            with open(f"{path}/{name}", "rb") as file:
                texts.append(_mail_text(file) if path.name == "mail" else file.read().decode())
        return texts, [os.path.dirname(name) for name in names]
    if path.suffix == ".mbox":
        return list(mailbox.mbox(path, _mail_text)), None
    if path.name == "shards":
        texts, labels = zip(*map(read, sorted(path.iterdir())), strict=True)
        return list(chain(*texts)), list(chain(*labels))
    if path.suffix == ".arrow":
        columns = import_module("pyarrow.feather").read_table(path, use_threads=False).to_pydict()
        return columns["text"], columns["label"]
    if path.suffix == ".parquet" or path.is_dir():
        columns = import_module("pyarrow.parquet").read_table(path, use_threads=False).to_pydict()
        return columns["text"], columns["label"]
    if path.suffix == ".xlsx":
        book = import_module("openpyxl").load_workbook(path, read_only=True)
        _, *rows = book.active.values
        return [text for _, text in rows], [label for label, _ in rows]
    with _open(path, "r") as file:
        if path.suffix == ".fasta":
            records = import_module("Bio.SeqIO.FastaIO").SimpleFastaParser(file)
            return [sequence for _, sequence in records], None
        if path.suffix == ".txt":
            rows = [line.rstrip("\n").split(" ", 1) for line in file]
            return [text for _, text in rows], [label[len("__label__") :] for label, _ in rows]
        if path.stem == "columns":
            columns = json.load(file)
            return list(columns["text"].values()), list(columns["label"].values())
        if path.suffix == ".zip":
            with zipfile.ZipFile(path).open("table") as member:
                rows = list(csv.DictReader(io.TextIOWrapper(member, "utf-8", newline="")))
        elif path.stem == "nested":
            rows = [record["data"] for record in json.load(file)]
        elif ".json" in path.name:
            rows = json.load(file) if path.suffix == ".json" else list(map(json.loads, file))
        else:
            rows = list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))
    return [row["text"] for row in rows], [row["label"] for row in rows]


if __name__ == "__main__":
    import fastncd

    predictions = fastncd.load(sys.argv[1]).predict(read(Path(sys.argv[2]))[0])
    with _open(Path(sys.argv[3]), "w") as out:
        csv.writer(out).writerows(enumerate(predictions, 1))
