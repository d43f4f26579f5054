"""A small bundled data set, for the demo, the docs and a first try.

It holds 300 short English texts on five topics: cooking, football, money, software and space.
They are model-written and model-labelled, so scores on them say nothing about real data.
"""

import csv
from importlib.resources import files

DESCRIPTION = "the bundled sample (model-written, model-labelled)"


def load_sample() -> tuple[list[str], list[str], list[str], list[str]]:
    """Load the bundled sample.

    Returns
    -------
    train_texts, train_labels, test_texts, test_labels : list of str
        240 training rows and 60 test rows, shuffled, with classes of equal size.

    Examples
    --------
    >>> train_texts, train_labels, test_texts, test_labels = load_sample()
    >>> len(train_texts), len(test_texts)
    (240, 60)
    >>> sorted(set(train_labels))
    ['cooking', 'football', 'money', 'software', 'space']
    """
    return (*_read("train.csv"), *_read("test.csv"))


def _read(name: str) -> tuple[list[str], list[str]]:
    rows = list(csv.DictReader((files(__name__) / name).read_text("utf-8").splitlines()))
    return [row["text"] for row in rows], [row["label"] for row in rows]
