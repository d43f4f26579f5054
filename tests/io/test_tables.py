import bz2
import csv
import gzip
import io
import json
import lzma
import random
import sys
import tarfile
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from fastncd import NCDClassifier, read_table, save
from fastncd.io.tables import class_finder, open_table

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
    "table.parquet": PARQUET,
    "table": PARQUET,
    "book.xlsx": workbook(Notes=[["Read me"]], Data=[["Tickets"], [], ["Label", "Text"], *ROWS]),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def pairs(path, **options):
    table = read_table(path, **options)
    return list(zip(table.labels, table.texts, strict=True))


def every_row(path, **options):
    with open_table(path, **options) as reader:
        return [(record.row, record.text) for record in reader]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(write, name):
    assert pairs(write(name, FORMS[name])) == ROWS


@pytest.mark.parametrize("name", ["clean.csv", "packed.csv.gz", "records", "table", "book.xlsx"])
def test_standard_input(write, monkeypatch, name):
    with write(name, FORMS[name]).open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert pairs("-") == ROWS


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


def test_a_class_called_text_is_not_a_header(write):
    path = write("t.tsv", "image\tan owl\n\ntext\ta letter\nimage\ta cat\n")
    assert pairs(path) == [("image", "an owl"), ("text", "a letter"), ("image", "a cat")]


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


@pytest.mark.parametrize(
    "text",
    [
        '<meta charset="koi8-r"> é',
        "+AGEAYgBj- ~{abc~}",
        "\x1b$B\x1b(B",
        "é",
        "\0é",
        "\x01\x02" * 99,
    ],
)
def test_utf8_is_never_misread(write, text):
    path = write("t.txt", "filler\n" * 50_000 + text)
    assert read_table(path).texts[-1] == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("I don’t know", "cp1252"),
        ('<meta charset="koi8-r"> café crème', "cp1252"),
        ("a stray \0 before the café", "cp1252"),
        ("주문한 물건이 아직 도착하지 않았습니다", "cp949"),
        ("พัสดุของฉันอยู่ที่ไหน รอมาหนึ่งสัปดาห์แล้ว", "cp874"),
        ("I don’t want the £20 café voucher", "cp1252"),
        ("Привет, где мой заказ? Я жду уже целую неделю", "cp1251"),
        ("我的包裹在哪里?我已经等了一个星期", "gbk"),
        ("荷物はどこですか。一週間待っています", "cp932"),
    ],
)
def test_another_encoding_far_down_the_file(write, text, encoding):
    table = read_table(write("t.txt", ("The parcel is late\n" * 20_000 + text).encode(encoding)))
    assert table.texts[-1] == text
    assert "`encoding`" in table.notes[0]
    assert text[-5:] in table.notes[0] or text[:12] in table.notes[0]


def test_a_named_encoding(write):
    path = write("t.txt", "kőműves".encode("cp852"))
    assert read_table(path, encoding="cp852").texts == ["kőműves"]
    with pytest.raises(ValueError, match="line 1: not valid utf-16"):
        read_table(path, encoding="utf-16")
    with pytest.raises(ValueError, match="not a text encoding"):
        read_table(write("t.txt", "a"), encoding="klingon")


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
    "several.txt": ("__label__a x\n__label__a __label__b y\n", "row 2.*several labels"),
    "unlabelled-line.txt": ("__label__a x\n__label__b y\nz\n", "row 3 has no label"),
    "headless.fasta": ("ACGT\n>a\nACGT\n", "line 1: a FASTA record"),
    "split.json": (FRAME.to_json(orient="split"), "array of objects"),
    "index.json": (FRAME.to_json(orient="index"), "array of objects"),
    "values.json": (FRAME.to_json(orient="values"), "array of objects"),
    "wrapped.json": ('{"data": [{"text": "a"}]}', "array of objects"),
    "cut.json": (FORMS["indented"][:-9], "line 28.*bad JSON"),
    "empty.csv": ("", "is empty"),
    "header-only.csv": ("label,text\n", "no row with a text"),
    "tab-missing.tsv": ("a\tb\nc d\n", "line 2 has no tab"),
    "reversed.tsv": ("one text\ta\nanother\ta\na third\tb\n", "`label_column`"),
    "ids.tsv": ("".join(f"{i}\ta\tb{i}\n" for i in range(9)), "`label_column`"),
    "cut.jsonl": (JSONL[:-9], "line 7"),
    "deep.jsonl": ('{"a":' * 100_000, "line 1"),
    "many-labels.jsonl": ('{"text": "a", "label": ["b", "c"]}', "row 1.*a list"),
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


def test_two_stray_quotes_are_pointed_out(write):
    table = read_table(write("t.csv", 'label,text\na,x\nb,"one\na,two\nb,a 5"\n'))
    assert "line 3" in table.notes[0]
    assert read_table(write("t.csv", 'label,text\na,"Hi,\nwell, yes"\n')).notes == []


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


def test_a_short_row_is_never_passed_over_in_silence(write):
    with open_table(write("t.csv", "id,text\n1,a\n2\n")) as reader:
        assert [record.text for record in reader] == ["a", ""]
    assert "line 3" in reader.notes[0]
    with pytest.raises(ValueError, match="line 2: 1 cells"):
        every_row(write("t.csv", "Hello, you\nthere\n"), header=False)


def test_lines_are_whole_wherever_a_block_ends(write, monkeypatch):
    for size in range(2, 40):
        monkeypatch.setattr("fastncd.io.tables.source._TEXT_BLOCK", size)
        monkeypatch.setattr("fastncd.io.tables.source._BYTE_BLOCK", size)
        assert every_row(write("t.csv", CLEAN)) == list(enumerate((t for _, t in ROWS), 1))


def test_one_column_keeps_its_commas(write):
    assert read_table(write("t.csv", 'text\na, b\n"c; d"\n')).texts == ["a, b", "c; d"]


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


def test_a_five_megabyte_cell(write):
    rows = [("a", 'a "long"\ntext, ' * 350_000), ("b", "short")]
    assert pairs(write("t.csv", delimited([HEADER, *rows]))) == rows


def test_a_text_over_the_limit(write, monkeypatch):
    monkeypatch.setattr("fastncd.io.tables.source.MAX_TEXT_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="line over 1 MiB"):
        read_table(write("t.txt.gz", gzip.compress(b"a" * (2 << 20))))


def test_a_folder_of_classes(write, tmp_path):
    write("d/spam/b.txt", "Win\r\nnow")
    write("d/007/deep/a.txt", "café".encode("utf-16"))
    for litter in ("d/README", "d/spam/.DS_Store", "d/.git/HEAD", "d/spam/Thumbs.db"):
        write(litter, "litter")
    assert pairs(tmp_path / "d") == [("007", "café"), ("spam", "Win\r\nnow")]
    assert read_table(tmp_path / "d/spam").labels is None


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("t.csv", "label,text\na|b,one\nc,two\n", "'a|b' is taken as one class"),
        ("t.csv", 'label,text\na,one\nb,two\n"a, b",three\n', "'a, b' is taken as one class"),
        ("t.csv", 'label, text\na, "Stop\nb, two\nc, 5"\nd, four\n', "stray quote"),
    ],
)
def test_a_likely_slip_gets_a_note(write, name, content, note):
    assert note in read_table(write(name, content)).notes[0]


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
    assert (table.texts, table.names) == (["ACGTacgn", "MK-V*"], ["one, text", "two"])
    assert (table.labels, table.rows) == (None, [1, 3])


def test_a_folder_names_its_texts_and_unwraps_sequences(write, tmp_path):
    write("d/cat/a.fasta", ">Felis catus\nACGT\nTT\n")
    write("d/dog/b.txt", "bark")
    table = read_table(tmp_path / "d")
    assert (table.texts, table.names) == (["ACGTTT", "bark"], ["cat/a.fasta", "dog/b.txt"])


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


def test_a_headerless_tsv_may_have_every_cell_quoted(write):
    assert pairs(write("t.tsv", delimited(ROWS, "\t", quoting=csv.QUOTE_ALL))) == ROWS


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


def test_number_labels_match_however_they_are_written():
    find = class_finder(["1", "0", "-1", "2.5", "1" * 40])
    spellings = ["1.0", "+1", "01", "0.0", "-1.00", "2.50", "10", "1" * 39 + "2"]
    assert [find(label) for label in spellings] == ["1", "1", "1", "0", "-1", "2.5", None, None]


def test_ratings_and_numbered_answers_are_classes(write):
    for labels in ([f"{i / 2}" for i in range(10)] * 2, [f"{i}" for i in range(30)]):
        content = delimited([HEADER, *((label, "x") for label in labels)])
        assert read_table(write("t.csv", content)).labels == labels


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


def test_a_model_or_a_tar_archive_is_named_as_such(write, tmp_path):
    save(NCDClassifier(1).fit(["a", "b"], ["x", "y"]), tmp_path / "model")
    with pytest.raises(ValueError, match="is a saved model"):
        read_table(tmp_path / "model")
    with tarfile.open(tmp_path / "t.tar.gz", "w:gz") as archive:
        archive.add(write("t.csv", CLEAN), "t.csv")
    with pytest.raises(ValueError, match="tar archive"):
        read_table(tmp_path / "t.tar.gz")


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=[HEADER, *ROWS], Other=[["x"]])))
    book["Other"]["XFD1048576"] = "stray"
    book.save(tmp_path / "t.xlsx")
    assert pairs(tmp_path / "t.xlsx") == ROWS
    with pytest.raises(ValueError, match=r"'Other' spans over.*stray cell"):
        read_table(tmp_path / "t.xlsx", sheet="Other")


def test_excels_escape_for_a_carriage_return(write):
    assert pairs(write("t.xlsx", workbook(A=[HEADER, ("a", "b_x000D_c")]))) == [("a", "b\rc")]


def test_a_nul_in_a_csv_cell(write):
    assert pairs(write("t.csv", "label,text\na,b\0c\na,café\n")) == [("a", "b\0c"), ("a", "café")]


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


def test_a_table_shows_itself_briefly_and_safely(write):
    rows = [("<b>", "<script>" + "x" * 9999), ("a", "y")] * 500
    table = read_table(write("t.csv", delimited([HEADER, *rows])))
    assert repr(table) == "<Table of 1,000 texts, 2 classes>"
    page = table._repr_html_()
    assert len(page) < 3000
    assert "&lt;script&gt;" in page
    assert "<b>" not in page
