"""Each input format: how to write a table in it, and the plain Python way to read its texts.

As a script, `file_formats.py MODEL FILE OUT` is what a user would write for `fastncd predict`.
"""

import csv
import io
import json
import sys
import textwrap
import zipfile
from importlib import import_module
from pathlib import Path

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstandard"}
NAMES = [
    *("table.csv", "table.tsv", *(f"table.csv{suffix}" for suffix in COMPRESSORS), "table.zip"),
    *("records.jsonl", "array.json", "columns.json", "fasttext.txt", "sequences.fasta"),
    *("table.parquet", "parts", "table.xlsx"),
]


def _open(path, mode):
    if path.suffix in COMPRESSORS:
        module = import_module(COMPRESSORS[path.suffix])
        return module.open(path, mode + "t", encoding="utf-8", newline="")
    return open(path, mode, encoding="utf-8", newline="")


def write(path, texts, labels):
    """Write a table in the format that its name, one of NAMES, stands for."""
    import pandas as pd

    frame = pd.DataFrame({"label": labels, "text": texts})
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.name == "parts":
        path.mkdir()
        size = -(-len(frame) // 10)
        for part in range(10):
            frame[part * size :][:size].to_parquet(path / f"part.{part}.parquet", index=False)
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
        elif path.suffix in (".json", ".jsonl"):
            rows = json.load(file) if path.suffix == ".json" else list(map(json.loads, file))
        else:
            rows = list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))
    return [row["text"] for row in rows], [row["label"] for row in rows]


if __name__ == "__main__":
    import fastncd

    predictions = fastncd.load(sys.argv[1]).predict(read(Path(sys.argv[2]))[0])
    with _open(Path(sys.argv[3]), "w") as out:
        csv.writer(out).writerows(enumerate(predictions, 1))
