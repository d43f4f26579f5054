"""Running commands and scripts in a benchmark, and writing the files that they read."""

import csv
import functools
import itertools
import subprocess
import sys


def python(*arguments, **options):
    """A function that runs Python with these arguments, and waits for it."""
    line = [sys.executable, *map(str, arguments)]
    return functools.partial(subprocess.run, line, check=True, capture_output=True, **options)


def command(*arguments, **options):
    return python("-m", "fastncd", *arguments, **options)


def write_rows(path, texts, labels, count=None):
    """Write `count` rows as CSV, numbering repeated texts. Returns their texts and labels."""
    marks = itertools.chain([""], (f" {number}" for number in itertools.count()))
    cycle = ((t + mark, c) for mark in marks for t, c in zip(texts, labels, strict=True))
    rows = list(itertools.islice(cycle, count or len(texts)))
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *(row[::-1] for row in rows)])
    return tuple(map(list, zip(*rows, strict=True)))
