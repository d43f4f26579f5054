import gzip
import random
import tarfile

import pytest
import zstandard
from table_files import CLEAN, FORMS, FRAME, HEADER, JSONL, PARQUET, ROWS, workbook, zipped

from fastncd import NCDClassifier, read_table, save

BAD = {
    "no-text.csv": ("label,subject,details\na,b,c\n", "'subject', 'details'.*`text_column`"),
    "no-label.csv": ("kind,text\na,b\n", "'kind', 'text'.*`label_column`"),
    "one-label-missing.csv": ('label,text\na,"b\nc"\n,d\n', r"row 2 \(line 4\) has no label"),
    "unclosed.csv": ('label,text\na,b\nc,"d\ne,f\n', "line 3: a quote opens"),
    "closed-later.csv": ('label,text\nc,"d\ne,"f, g"\n', "line 2: a quote opens"),
    "unquoted-comma.csv": ("label,text\na,b, and c\n", "line 2: 3 cells"),
    "unquoted-comma-2.csv": ("label,text,\na,b, and c,\n", "line 2: 4 cells"),
    "unquoted-break.csv": ("label,text\na,b\nand c\n", "line 3.*too few cells"),
    "two-texts.csv": ("label,text,text\na,b,c\n", "2 columns named 'text'"),
    "late-header.csv": ("a,b\nlabel,text\na,d\n", "row 2 looks like the header"),
    "slip.csv": ("label,text\nspam,a\nSpam.,b\n", "'Spam.'.*`exact_labels=True`"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode() * 9000)[:-40], "cut short"),
    "flipped.csv.gz": (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "damaged"),
    "mixed.csv": (CLEAN.encode() + b"a,caf\xe9\n", "line 10: not valid utf-8"),
    "half-character.csv": (CLEAN.encode() + "a,字".encode()[:-1], "line 10: not valid utf-8"),
    "fenced.csv": (f"```csv\n{CLEAN}```\n", "code fence"),
    "no-mark.csv": (CLEAN.encode("utf-16-le"), "UTF-16.*`encoding`"),
    "cut.csv.bz2": (FORMS["packed.csv.bz2"][:-9], "cut short"),
    "cut.csv.xz": (FORMS["packed.csv.xz"][:-30], "cut short"),
    "cut.csv.zst": (FORMS["packed.csv.zst"][:-9], "cut short"),
    "cut.zip": (FORMS["one.zip"][:-30], "cut short"),
    "two.zip": (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "'a.csv', 'b.csv'.*unpack"),
    "backslashes.csv": ('label,text\na,"say \\"no\\" twice"\n', "line 2.*backslash"),
    "backslash-comma.csv": ("label,text\na,one\\, two\n", "line 2.*backslash"),
    "spaces.txt": ("spam win a prize\nham see you soon\n", "label, a space and a text.*tab"),
    "usual-header.tsv": ("intent\tsentence\na\tone\nb\ttwo\n", "'intent', 'sentence'.*`text_col"),
    "other-header.tsv": ("Art\tSatz\n" + "a\tein Satz\nb\tnoch einer\n" * 2, "'Art', 'Satz'"),
    "other-header": ("intent,utterance\na,one\nb,two\n", "'intent', 'utterance'"),
    "numbers.csv": ("label,text\n1,a\n0,b\n1.0,c\n", "'1.0', and row 1 has '1'"),
    "signs.csv": ("label,text\n1,a\n-1,b\n+1,c\n", r"'\+1', and row 1 has '1'"),
    "prices.csv": ("label,text\n" + "".join(f"{i}.50,a\n" for i in range(9)), "measurements"),
    "unlabelled-line.txt": ("__label__a x\n__label__b y\nz\n", "row 3.*has no label"),
    "headless.fasta": ("ACGT\n>a\nACGT\n", "line 1: a FASTA record"),
    "reads.fastq": ("@a\nACGT\n+\nIIII\n", "not read: use FASTA"),
    "split.json": (FRAME.to_json(orient="split"), "array of objects"),
    "index.json": (FRAME.to_json(orient="index"), "array of objects"),
    "values.json": (FRAME.to_json(orient="values"), "array of objects"),
    "wrapped.json": ('{"data": [{"text": "a"}]}', "array of objects"),
    "cut.json": (FORMS["indented"][:-9], "line 28.*bad JSON"),
    "empty.csv": ("", "is empty"),
    "header-only.csv": ("label,text\n", "no row with a text"),
    "tab-missing.tsv": ("a\tb\nc d\n", "line 2: .*no tab"),
    "reversed.tsv": ("one text\ta\nanother\ta\na third\tb\n", "`label_column`"),
    "ids.tsv": ("".join(f"{i}\ta\tb{i}\n" for i in range(9)), "`label_column`"),
    "one-hot.jsonl": ('{"text": "a", "label": [0, 1, 0]}', "line 1.*vector of 0 and 1"),
    "short-row.csv": ("id,text,label\n1,a,x\n2,b\n", "line 3.*`skip_unlabelled=True`"),
    "cut.jsonl": (JSONL[:-9], "line 7"),
    "deep.jsonl": ('{"a":' * 100_000, "line 1"),
    "surrogate.jsonl": ('{"text": "\\ud83d", "label": "b"}', "row 1.*lone surrogate"),
    "cut.parquet": (PARQUET[:-20], "cut short"),
    "cut.xlsx": (FORMS["book.xlsx"][:900], "cut short"),
    "two-sheets.xlsx": (workbook(A=[HEADER, *ROWS], B=[HEADER, *ROWS]), "`sheet`"),
    "picture.png": (b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(999), "not valid"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_with_its_cause(write, name):
    content, message = BAD[name]
    with pytest.raises(ValueError, match=message):
        read_table(write(name, content), require_labels=True)


def test_a_text_over_the_limit(write, monkeypatch):
    monkeypatch.setattr("fastncd.io.tables.decoding.MAX_TEXT_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="line 1: the line is over 1 MiB"):
        read_table(write("t.txt.gz", gzip.compress(b"a" * (2 << 20))))
    monkeypatch.setattr("fastncd.io.tables.fasta.MAX_TEXT_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="'chr1' is over 1 MiB"):
        read_table(write("t.fa", ">chr1\n" + "ACGT\n" * 300_000))


def test_a_model_or_a_tar_archive_is_named_as_such(write, tmp_path):
    save(NCDClassifier(1).fit(["a", "b"], ["x", "y"]), tmp_path / "model")
    with pytest.raises(ValueError, match="is a saved model"):
        read_table(tmp_path / "model")
    with tarfile.open(tmp_path / "t.tar.gz", "w:gz") as archive:
        archive.add(write("t.csv", CLEAN), "t.csv")
    with pytest.raises(ValueError, match="tar archive"):
        read_table(tmp_path / "t.tar.gz")


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("t.txt.gz", gzip.compress),
        ("t.txt.zst", zstandard.compress),
        ("t.zip", lambda data: zipped({"t.txt": data})),
        ("t.xlsx", lambda data: zipped({"[Content_Types].xml": data})),
        ("t.parquet.gz", lambda data: gzip.compress(PARQUET + data)),
    ],
)
@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_a_small_file_that_unpacks_to_a_huge_one(write, monkeypatch, name, pack, encoding):
    monkeypatch.setattr("fastncd.io.tables.source.MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(ValueError, match=r"unpacks to over .* unpack it first"):
        read_table(write(name, pack("é\n".encode() * 500_000)), encoding=encoding)


def test_ordinary_compression_is_no_reason_to_refuse(write, monkeypatch):
    monkeypatch.setattr("fastncd.io.tables.source.MAX_UNPACKED_BYTES", 1000)
    content = "".join(f"row {number}\n" for number in range(9999)).encode()
    assert len(read_table(write("t.txt.gz", gzip.compress(content)))) == 9999


def test_a_table_that_is_too_large_to_hold(write, monkeypatch):
    path = write("t.txt", "\n" * 50_000 + "a text of some length\n" * 100_000)
    monkeypatch.setattr("fastncd.io.tables.table._MEMORY_STEP", 1 << 23)
    monkeypatch.setattr("fastncd._native.available_memory", lambda: 1 << 20)
    with pytest.raises(MemoryError, match="Reading more of"):
        read_table(path)
    monkeypatch.setattr("fastncd.io.tables.table.MAX_ROWS", 20_000)
    with pytest.raises(ValueError, match="over 20,000 rows"):
        read_table(path)
