"""``fastncd filter``, and the options of ``predict`` for whole collections."""

import gzip
import io
import json
import os
import sys
import threading
from pathlib import Path

import pytest
from running import attempt, read_csv, refusal, run, write_csv

from fastncd import NCDClassifier, ncd, read_table, save
from fastncd.batch.filtering import ClassTask
from fastncd.batch.nearest import MeanDistanceTask
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, _ = load_sample()
CLASS = LABELS[0]
RECORDS = [
    {"id": n, "text": text, "meta": {"tags": ["é"] * (n % 3), "score": n / 4}}
    for n, text in enumerate(QUERIES)
]
# Spacing and escapes that a writer of JSON would change.
LINES = [json.dumps(record, separators=(" ,", ":")) + "\n" for record in RECORDS]
BY_CLASS = "--model", "model", "--class", CLASS
LIKE = "--like", "target.txt", "-n", 7


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fastncd.batch.checkpoint._SAVE_EVERY", 0)
    Path("shards").mkdir()
    for number in range(3):
        write_shard(number, LINES[20 * number :][:20])
    Path("target.txt").write_text("\n".join(TEXTS[:5]), "utf-8")
    fitted = NCDClassifier(5).fit(TEXTS[:60], LABELS[:60])
    save(fitted, "model")
    return fitted


def write_shard(number, lines):
    Path(f"shards/{number}.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode()))


def where(items, conditions):
    kept = [item for item, condition in zip(items, conditions, strict=True) if condition]
    assert 0 < len(kept) < len(items)
    return kept


def kept_ids(*arguments):
    return [json.loads(line)["id"] for line in run("filter", *arguments).out.splitlines()]


@pytest.mark.parametrize("inputs", [["shards"], [f"shards/{n}.jsonl.gz" for n in range(3)]])
def test_the_lines_of_the_predicted_class_are_copied_as_they_are(model, inputs):
    expected = where(LINES, model.predict(QUERIES) == CLASS)
    result = run("filter", *inputs, *BY_CLASS)
    assert (result.out, result.err) == ("".join(expected), f"Kept {len(expected)} of 60 rows.\n")
    run("filter", *inputs, *BY_CLASS, "-o", "out.json.gz")
    assert gzip.decompress(Path("out.json.gz").read_bytes()).decode() == result.out


@pytest.mark.parametrize("several", [False, True])
def test_min_confidence_is_the_probability_of_any_class_named(several):
    labels = [LABELS[n : n + 2] for n in range(60)] if several else LABELS[:60]
    model = NCDClassifier(5).fit(TEXTS[:60], labels)
    save(model, "model")
    first, second = model.classes_[:2]
    flags = "shards", "--model", "model", "--class", first, "--class", second
    reached = (model.predict_proba(QUERIES)[:, :2] >= 0.21).any(axis=1)
    assert kept_ids(*flags, "--min-confidence", 0.21) == where(range(60), reached)
    predicted = [{first, second} & set(p if several else [p]) for p in model.predict(QUERIES)]
    assert kept_ids(*flags) == where(range(60), predicted)


def test_records_keep_their_values_through_parquet(model):
    parquet = pytest.importorskip("pyarrow.parquet")
    expected = where(RECORDS, model.predict(QUERIES) == CLASS)
    run("filter", "shards", *BY_CLASS, "-o", "out.parquet")
    assert parquet.read_table("out.parquet").to_pylist() == expected
    assert (
        list(map(json.loads, run("filter", "out.parquet", *BY_CLASS).out.splitlines())) == expected
    )


def test_class_names_stay_with_their_numbers():
    pa, parquet = map(pytest.importorskip, ["pyarrow", "pyarrow.parquet"])
    about = json.dumps({"info": {"features": {"label": {"names": ["no", "yes"]}}}})
    columns = {"text": ["a", "b", "a"], "label": [1, 0, 1]}
    parquet.write_table(pa.table(columns, metadata={"huggingface": about}), "in.parquet")
    run("filter", "in.parquet", "--unique", "-o", "out.parquet")
    assert read_table("out.parquet").labels == ["yes", "no"]


def test_a_table_with_no_header_gets_none():
    Path("in.csv").write_text('x,"a, b"\ny,c\n' * 2)
    assert run("filter", "in.csv", "--unique", "--no-header").out == 'x,"a, b"\ny,c\n'


def test_cells_stay_as_they_are_unless_they_newly_reach_a_spreadsheet():
    rows = [{"row": "007", "text": "- a list,\n=of two", "label": "=1+1"}]
    write_csv("in.csv", [rows[0], rows[0].values()])
    run("filter", "in.csv", "--unique", "-o", "out.csv")
    assert read_csv("out.csv") == rows
    run("filter", "in.csv", "--unique", "-o", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_text()) == rows[0]
    run("filter", "out.jsonl", "--unique", "-o", "out.csv")
    assert read_csv("out.csv")[0]["label"] == "'=1+1"


@pytest.mark.parametrize(
    "lines", ["a, b\n=c\n", "__label__x a\n__label__x __label__y b\n", 'x\t"a\ny\tb\n']
)
def test_a_file_of_lines_stays_one(monkeypatch, lines):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(2 * lines.encode())))
    run("filter", "-", "--unique", "-o", "out.txt", *["--input-format=lines"] * ("," in lines))
    assert Path("out.txt").read_text() == lines


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_keeping_nothing_gives_an_empty_table(name):
    Path("in.jsonl").write_text('{"id": 1, "text": ""}\n{"id": 2, "text": " "}\n')
    for test in BY_CLASS, LIKE:
        summary = run("filter", "in.jsonl", *test, "-o", name).out
        assert "Kept 0 of 2 rows" in summary
        assert "no text, left out: 2" in summary
        assert os.path.exists(name)


@pytest.mark.parametrize("test", [BY_CLASS, LIKE, ["--unique"]])
def test_a_bad_row_is_named_and_can_be_skipped(test):
    whole = run("filter", "shards", *test).out
    write_shard(1, [*LINES[20:25], '{"text": "cut\n', *LINES[25:40]])
    message = refusal("filter", "shards", *test, "-o", "out.jsonl")
    assert all(part in message for part in ("1.jsonl.gz", "line 6", "--skip-bad-rows"))
    assert not os.path.exists("out.jsonl")
    result = run("filter", "shards", *test, "-o", "out.jsonl", "--skip-bad-rows")
    assert Path("out.jsonl").read_text() == whole
    assert ("Resuming after row 2" in result.err) == (test == BY_CLASS)
    assert "line 6" in result.err
    assert "of 61 rows" in result.out
    assert "skipped: 1." in result.out


def test_predict_keeps_every_column_and_the_place_of_a_bad_row(model):
    write_shard(0, [LINES[0], "[\n", LINES[1]])
    inputs = "shards/0.jsonl.gz", "shards/2.jsonl.gz"
    result = run("predict", "model", *inputs, "--keep-all", "--skip-bad-rows", "--format=jsonl")
    rows = list(map(json.loads, result.out.splitlines()))
    assert list(rows[0]) == ["row", "prediction", "confidence", "id", "text", "meta"]
    assert rows.pop(1)["prediction"] is None
    for row, record in zip(rows, RECORDS[:2] + RECORDS[40:], strict=True):
        assert row == row | record | {"prediction": model.predict([record["text"]])[0]}
    assert "Predicted 22 of 23 rows" in result.err


@pytest.mark.parametrize(("task", "test"), [(ClassTask, BY_CLASS), (MeanDistanceTask, LIKE)])
@pytest.mark.parametrize("stop", [1, 20, 23, 45])
def test_a_stopped_run_resumes_in_any_shard(monkeypatch, task, test, stop):
    line, worker, seen = ("filter", "shards", *test, "-o", "out.jsonl"), task.worker, []
    whole, expected = run(*line), Path("out.jsonl").read_bytes()

    def record(self, texts):
        if seen.count(None) == 0 and QUERIES[stop] in texts:
            seen.append(None)
            raise KeyboardInterrupt
        seen.extend(texts)
        return worker(self, texts)

    monkeypatch.setattr(task, "worker", record)
    assert attempt(*line).status == 130
    assert run(*line).out == whole.out
    assert list(filter(None, seen)) == QUERIES
    assert Path("out.jsonl").read_bytes() == expected


def test_one_job_means_one_thread(monkeypatch):
    worker, counts = ClassTask.worker, set()
    monkeypatch.setattr(
        ClassTask, "worker", lambda *given: counts.add(threading.active_count()) or worker(*given)
    )
    run("filter", "shards", *BY_CLASS, "-j1")
    assert counts == {threading.active_count()}


def gzip_distance(x, y):
    sizes = [len(gzip.compress(text.encode())) for text in (x, y, f"{x} {y}")]
    return (sizes[2] - min(sizes[:2])) / max(sizes[:2])


@pytest.mark.parametrize(
    ("flags", "distance"),
    [(["--compressor=gzip"], gzip_distance), ([], lambda x, y: ncd(x, y, compressor="lz77"))],
)
def test_like_keeps_what_the_plain_loop_ranks_first(monkeypatch, flags, distance):
    monkeypatch.setattr("fastncd.batch.nearest._CHUNK_ROWS", 9)
    means = [sum(distance(text, example) for example in TEXTS[:5]) for text in QUERIES]
    ranking = sorted(range(60), key=means.__getitem__)
    for count in 1, 7, 31, 100:
        assert kept_ids("shards", *LIKE[:3], count, *flags) == sorted(ranking[:count])


def test_like_prefers_the_earlier_of_equal_rows():
    Path("in.jsonl").write_text("".join(f'{{"id": {n}, "text": "same"}}\n' for n in range(50)))
    assert kept_ids("in.jsonl", *LIKE) == list(range(7))


def test_unique_keeps_the_first_and_lists_what_it_dropped():
    texts = [TEXTS[0], "balance -500", "", "balance 500", "", f" {TEXTS[0]}", TEXTS[0].upper()]
    write_csv("in.csv", [("id", "text"), *enumerate(texts, 1), ("", " ")])
    line = "filter", "in.csv", "--unique", "-o", "out.csv", "--dropped", "dropped.csv"
    assert run(*line).out.splitlines()[1:] == [
        "Copies of an earlier row, dropped: 1.",
        "Blank rows, dropped: 1.",
        "Rows with no text, kept: 2.",
    ]
    assert [row["id"] for row in read_csv("out.csv")] == list("123457")
    copy = {"row": "6", "kept_row": "1", "kept_text": TEXTS[0], "id": "6", "text": texts[5]}
    assert read_csv("dropped.csv") == [copy]
    run(*line, "--similarity", 0.9)
    kept, dropped = ({row["id"] for row in read_csv(name)} for name in ("out.csv", "dropped.csv"))
    assert kept >= set("1235")
    assert dropped == set("1234567") - kept >= set("67")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "exactly one of"),
        ("--unique --model model", "exactly one of"),
        ("--model model", "needs --class"),
        ("--model model --class tennis", "no class 'tennis': it has 'cooking'"),
        ("--model model --class cooking --min-confidence 80", "--min-confidence is a share"),
        ("--model model --class cooking --compressor gzip", "--compressor applies only to --like"),
        ("--like target.txt", "needs -n"),
        ("--like target.txt -n 50000001", "up to 50,000,000"),
        ("--like target.txt -n 1 --similarity 0.8", "--similarity applies only to --unique"),
        ("--like target.txt -n 1 -o target.txt", "refusing to write"),
        ("--unique --class a", "--class applies only to --model"),
        ("--unique --similarity 80", "at most 1"),
        ("--unique --scheduler here", "takes no --scheduler"),
        ("--unique -o shards/out.jsonl", "refusing to write"),
        ("--unique -o out.csv --dropped out.csv", "the same file"),
        ("--unique -o out.xlsx", "cannot write 'xlsx'"),
    ],
)
def test_a_bad_option_is_named(flags, message):
    assert message in refusal("filter", "shards", *flags.split())


@pytest.mark.parametrize(
    ("limit", "flags"),
    [
        ("unique.MAX_ROWS", ["--unique"]),
        ("unique.MAX_NEAR_ROWS", ["--unique", "--similarity=0.8"]),
        ("nearest.MAX_EXAMPLES", LIKE),
    ],
)
def test_input_past_a_limit_is_refused(monkeypatch, limit, flags):
    monkeypatch.setattr(f"fastncd.batch.{limit}", 4)
    assert " 4 " in refusal("filter", "shards", *flags)
