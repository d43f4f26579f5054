"""Running the command inside the test process, and the files that it is tried on."""

import csv
import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

from fastncd import sample
from fastncd.cli import main

TRAIN = Path(sample.__file__).with_name("train.csv")
TEST = TRAIN.with_name("test.csv")


class Result(NamedTuple):
    status: int
    out: str
    err: str


def attempt(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return Result(stop.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def run(*arguments):
    result = attempt(*arguments)
    assert result.status == 0, result.err
    return result


def refusal(*arguments):
    result = attempt(*arguments)
    assert result.status != 0
    assert "Traceback" not in result.err
    return result.err


def write_csv(path, rows):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def read_csv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def many_rows(path, count):
    """A labelled file of `count` different rows, every seventh with no text."""
    rows = read_csv(TEST)
    cycle = ((number, rows[number % len(rows)]) for number in range(count))
    body = ((n, row["label"], f"{n} {row['text'][:60]}" if n % 7 else "") for n, row in cycle)
    return write_csv(path, [("id", "label", "text"), *body])
