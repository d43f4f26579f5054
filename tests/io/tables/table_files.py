"""One small table in every form that is read, and helpers to write and read tables."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import zstandard

from fastncd import read_table
from fastncd.io.tables import open_table

ROWS = [
    ("billing", "I was charged twice for the café order, please refund €12,50"),
    ("billing", 'The total is wrong; it lists "express" shipping I never chose'),
    ("billing", "Why was my card billed again?\nI cancelled in März."),
    ("007", "NA"),
    ("007", "I can’t sign in, naïve question: how do I unlock it?"),
    ("shipping", "007"),
    ("shipping", "=SUM(A1:A3) was printed on the parcel to São Paulo"),
]
HEADER = ("label", "text")


def delimited(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def parquet(**columns):
    data = io.BytesIO()
    pq.write_table(pa.table(columns), data)
    return data.getvalue()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


FRAME = pd.DataFrame(ROWS, columns=HEADER, index=range(70, 0, -10))
CLEAN = delimited([HEADER, *ROWS])
JSONL = "".join(json.dumps({"Text": text, "label": label}) + "\n" for label, text in ROWS)
PARQUET = parquet(TEXT=[text for _, text in ROWS], label=[label for label, _ in ROWS])
FORMS = {
    "clean.csv": CLEAN,
    "capitals.CSV": CLEAN,
    "no-extension": CLEAN,
    "commas.txt": CLEAN,
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed-unannounced.csv": gzip.compress(CLEAN.encode()),
    "unpacked-by-a-browser.csv.gz": CLEAN,
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "packed.csv.xz": lzma.compress(CLEAN.encode()),
    "packed.csv.zst": zstandard.compress(CLEAN.encode()),
    "one.zip": zipped({"export/": "", "export/t.csv": CLEAN, "__MACOSX/export/._t.csv": "x"}),
    "parquet.zip": zipped({"t.parquet": PARQUET}),
    "workbook.zip": zipped({"t.xlsx": workbook(A=[HEADER, *ROWS])}),
    "table.parquet.gz": gzip.compress(PARQUET),
    "array.json": FRAME.to_json(orient="records"),
    "indented": FRAME.to_json(orient="records", indent=2),
    "pandas.json": FRAME.to_json(),
    "lists.json": json.dumps(FRAME.to_dict("list"), indent=1),
    "lines.json": JSONL,
    "label-lists.jsonl": "\n".join(json.dumps({"text": t, "label": [c]}) for c, t in ROWS),
    "label-lists.parquet": parquet(text=[t for _, t in ROWS], label=[[c] for c, _ in ROWS]),
    "bom.csv": "\ufeff" + delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "old-mac.csv": delimited([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "semicolons.csv": delimited([HEADER, *ROWS], ";").encode("cp1252"),
    "bars.csv": delimited([HEADER, *ROWS], "|"),
    "tabs.tsv": delimited([HEADER, *ROWS], "\t"),
    "unicode-text.txt": delimited([HEADER, *ROWS], "\t").encode("utf-16"),
    "order.csv": delimited([("ID", " Text", "LABEL "), *((1, t, f" {c} ") for c, t in ROWS)]),
    "title.csv": "Tickets,\n,\n" + CLEAN,
    "title-with-comma.csv": "Tickets, March\n" + CLEAN,
    "details.tsv": "Exported\ttoday\nBy\tAda\n\n" + delimited([HEADER, *ROWS], "\t"),
    "sep-line.csv": "sep=;\n" + delimited([HEADER, *ROWS], ";"),
    "empty-rows.csv": delimited([HEADER, *ROWS[:2], (), ("", ""), ("  ",), *ROWS[2:], ("", "")]),
    "last-separator.csv": delimited([(*row, "") for row in [HEADER, *ROWS]]),
    "spaces.csv": "".join(f"{c}, {delimited([[t]])}" for c, t in [HEADER, *ROWS]),
    "joined.csv": delimited([HEADER, *ROWS[:3], ("\ufefflabel", "text"), *ROWS[3:]]),
    "records.jsonl": JSONL + "\n",
    "records.jsonl.gz": gzip.compress(JSONL.encode()),
    "records": JSONL,
    "joined.jsonl": JSONL.replace("{", "\ufeff{"),
    "table.parquet": PARQUET,
    "table": PARQUET,
    "book.xlsx": workbook(Notes=[["Read me"]], Data=[["Tickets"], [], ["Label", "Text"], *ROWS]),
}


def pairs(path, **options):
    table = read_table(path, **options)
    return list(zip(table.labels, table.texts, strict=True))


def every_row(path, **options):
    with open_table(path, **options) as reader:
        return [(record.row, record.text) for record in reader]
