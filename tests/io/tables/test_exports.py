import bz2
import gzip
import io
import json
import lzma
import mailbox
from email.message import EmailMessage

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from table_files import CLEAN, HEADER, ROWS, delimited, every_row, pairs, workbook, zipped

from fastncd import read_table
from fastncd.io.tables import open_table

EXPECTED = [("a", "one"), ("b", "two")]


def json_lines(records):
    return "\n".join(map(json.dumps, records))


def label_studio(label, text):
    results = [(True, "wrong"), (False, label)]
    notes = [{"was_cancelled": no, "result": [{"value": {"choices": [c]}}]} for no, c in results]
    return {"annotations": notes, "data": {"text": text}}


def argilla(label, text):
    answers = [{"value": label, "status": "submitted"}, {"value": "wrong", "status": "discarded"}]
    return {"fields": {"text": text}, "responses": {"topic": answers}}


def spacy(label, text):
    return {"doc": {"text": text}, "cats": {name: float(name == label) for name in "ab"}}


@pytest.mark.parametrize(
    ("record", "text", "label"),
    [
        (label_studio, "data.text", "annotations.result.value.choices"),
        (argilla, "fields.text", "responses.topic.value"),
        (spacy, "doc.text", "cats"),
    ],
)
@pytest.mark.parametrize("name", ["t.json", "t.jsonl", "t.parquet"])
def test_a_refusal_lists_the_paths_that_work(write, record, text, label, name):
    records = [record(*pair) for pair in EXPECTED]
    path = write(name, json.dumps(records) if name == "t.json" else json_lines(records))
    if name == "t.parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    for wrong in (None, "data.txt", text.split(".")[0]):
        with pytest.raises(ValueError, match=f"'{text}'.*`text_column`"):
            read_table(path, text_column=wrong)
    with pytest.raises(ValueError, match=f"'{label}'.*`label_column`"):
        read_table(path, text_column=text, require_labels=True)
    assert pairs(path, text_column=text, label_column=label) == EXPECTED


def test_a_list_of_records_under_one_key(write):
    records = [{"text": text, "label": label} for label, text in EXPECTED]
    path = write("t.json", json.dumps({"version": 1, "data": records}))
    with pytest.raises(ValueError, match=r"'data\.text', 'data\.label'"):
        read_table(path)
    assert pairs(path, text_column="data.text") == EXPECTED
    assert pairs(path, text_column="data.text", label_column="data.label") == EXPECTED


def test_a_rejected_label_is_neither_learned_nor_scored(write):
    verdicts = ["accept", "reject", "ignore"]
    path = write("t.jsonl", json_lines({"text": v, "label": "a", "answer": v} for v in verdicts))
    table = read_table(path)
    assert table.texts == ["accept"]
    assert "rejected label, left out: 2" in table.notes[0]
    with open_table(path) as reader:
        assert [record.label for record in reader] == ["a", None, None]
    assert len(read_table(write("t.csv", "label,text,answer\na,x,reject\nb,y,Paris\n"))) == 2


@pytest.mark.parametrize("kind", ["parquet", "stream", "file"])
def test_class_numbers_get_the_names_in_the_metadata(tmp_path, kind):
    names = {"names": ["b", "a"]}
    about = {"info": {"features": {"label": names, "tags": {"feature": names}}}}
    columns = {"text": ["one", "two", "three"], "label": [1, 0, -1], "tags": [[0, 1], [], [1]]}
    table = pa.table(columns, metadata={"huggingface": json.dumps(about)})
    if kind == "parquet":
        pq.write_table(table, tmp_path / "data.parquet")
    else:
        with getattr(pa.ipc, f"new_{kind}")(tmp_path / "data.arrow", table.schema) as writer:
            writer.write_table(table)
    (tmp_path / "state.json").write_text("{}")
    assert pairs(tmp_path, skip_unlabelled=True) == EXPECTED
    assert read_table(tmp_path, label_column="tags").labels == [["b", "a"], [], ["a"]]


def test_extra_header_rows_are_skipped_and_a_footer_is_named(write):
    survey = [HEADER, ("Topic?", "Comment?"), ('{"ImportId":"Q1"}', '{"ImportId":"Q2"}'), *ROWS]
    assert pairs(write("t.csv", delimited(survey))) == ROWS
    assert pairs(write("t.xlsx", workbook(A=survey))) == ROWS
    with pytest.raises(ValueError, match=r"line 11.*footer"):
        read_table(write("t.csv", CLEAN + '\n"Copyright, 2020"\n'))
    with open_table(write("t.csv", "text,id\none,1\n\nCopyright\n")) as reader:
        list(reader)
    assert "footer" in reader.notes[0]


@pytest.mark.parametrize(
    "content", ["text\tsend it to me\ncall\tring\n", "text\thi\ntext\tho\n", "a\ttext\na\tb\n"]
)
def test_a_first_row_that_may_be_data_is_not_lost(write, content):
    path = write("t.tsv", content)
    with pytest.raises(ValueError, match="`header=False`"):
        every_row(path)
    assert pairs(path, header=False) == [tuple(line.split("\t")) for line in content.splitlines()]


@pytest.mark.parametrize("transfer", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
def test_mail_gives_its_subject_and_decoded_body(write, tmp_path, transfer, charset):
    plain, page = EmailMessage(), EmailMessage()
    plain["Subject"] = page["Subject"] = "Re: café order"
    plain.set_content("Crème\nFrom me", cte=transfer, charset=charset)
    plain.add_alternative("<p>other</p>", subtype="html")
    plain.add_attachment("attached")
    page.set_content("<style>p {}</style><p>Cr&egrave;me</p>", subtype="html", cte=transfer)
    texts = ["Re: café order\n\nCrème\nFrom me", "Re: café order\n\nCrème"]
    single = write("d/spam/1.eml", bytes(plain))
    box = mailbox.mbox(tmp_path / "t.mbox")
    box.add(plain), box.add(page), box.close()
    data = (tmp_path / "t.mbox").read_bytes()
    for name, content in [("t.mbox", data), ("t.gz", gzip.compress(data.replace(b"\n", b"\r\n")))]:
        assert read_table(write(name, content)).texts == texts
    assert read_table(single).texts == texts[:1]
    assert pairs(tmp_path / "d") == [("spam", texts[0])]


def test_mail_that_the_parser_would_misread(write):
    path = write("t.eml", "Content-Transfer-Encoding: base64 \n\naGVsbG8=\n")
    assert read_table(path).texts == ["hello"]
    with pytest.raises(ValueError, match=r"row 1.*headers"):
        read_table(write("t.mbox", "From a\rSubject: b\r\rc\r"))


def test_fasttext_words_end_at_ascii_white_space_only(write):
    path = write("t.txt", "__label__a\xa0b \u3000one\xa0__label__c\n")
    assert pairs(path, exact_labels=True) == [("a\xa0b", "\u3000one\xa0__label__c")]


@pytest.mark.parametrize("pack", [lzma.compress, bz2.compress, gzip.compress, zstandard.compress])
def test_a_later_stream_is_read_or_refused(write, pack):
    first, second = pack(CLEAN[:90].encode()), pack(CLEAN[90:].encode())
    assert pairs(write("t.csv", first + second)) == ROWS
    for damaged in (b"x" + second[1:], second[:12] + bytes(9) + second[21:], second[:-5]):
        with pytest.raises(ValueError, match=r"damaged|cut short"):
            read_table(write("t.csv", first + damaged))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "t.csv.xz",
            b"".join(lzma.compress(bytes([b]), preset=0) + bytes(8) for b in CLEAN.encode()),
        ),
        ("t.csv.zst", b"\x50\x2a\x4d\x18\x02\0\0\0hi" + zstandard.compress(CLEAN.encode())),
        ("t.csv.bgz", gzip.compress(CLEAN.encode())),
        ("t.zip", zipped({"./a.csv": CLEAN})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rarer_containers(write, name, content):
    assert pairs(write(name, content)) == ROWS


def test_a_stray_cell_is_refused_before_it_takes_gigabytes(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=[HEADER, *ROWS])))
    book["Data"]["XFD6000"].number_format = "0.00"
    book.save(tmp_path / "styled.xlsx")
    assert pairs(tmp_path / "styled.xlsx") == ROWS
    book["Data"]["XFD6000"] = "stray"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="stray cell"):
        read_table(tmp_path / "t.xlsx")


def test_the_option_outranks_the_extension(write):
    assert read_table(write("t.csv", "text\na,b\n"), input_format="lines").texts == ["text", "a,b"]
    assert pairs(write("t.txt", '{"label": "a", "text": "b"}'), input_format="jsonl") == [
        ("a", "b")
    ]
    with pytest.raises(ValueError, match="one of csv, tsv"):
        read_table("t.csv", input_format="excel")
