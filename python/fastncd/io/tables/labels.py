"""Labels as files spell them: which spellings mean one class, and which columns hold no classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable
from decimal import Decimal
from functools import partial
from typing import Any

from fastncd.io.tables.cells import cell_text, fold, single_text
from fastncd.reporting.wording import listed

#: A row's label: empty for none, a list for several, and None if an annotator rejected it.
RowLabel = str | list[str] | None

_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)")
_AMOUNT = re.compile(r"[$€£¥]? ?[-+]?[0-9][0-9.,]*(e[-+]?[0-9]+)? ?[€%]?")
_FEWEST_AMOUNTS = 6
_JSON = re.compile(r"""\{\s*["'].*\}|\[\s*(["'{].*)?\]|\[\d+(, ?\d+)*\]""", re.DOTALL)


def label_text(cell: Any) -> str:
    """A cell as a label: trimmed, with its accents composed and any lone surrogate escaped."""
    label = unicodedata.normalize("NFC", single_text(cell).strip())
    return label.encode(errors="backslashreplace").decode()


def row_label(cell: Any, separator: str | None) -> str | list[str]:
    """The distinct labels in a cell: a list if they are several or there is a `separator`.

    >>> row_label("a| b|a", "|"), row_label(["a"], None), row_label({"a": 0.0, "b": 1.0}, None)
    (['a', 'b'], 'a', 'b')
    """
    if isinstance(cell, dict):
        if any(value not in (0, 1, None) for value in cell.values()):
            raise ValueError(
                f"the label is an object with the keys {listed(cell)}, whose values are not all 0 "
                "or 1. Give `label_column` the path to the label, with a dot before each key"
            )
        cell = [name for name, value in cell.items() if value]
    elif isinstance(cell, list) and cell[2:] and all(item in (0, 1) for item in cell):
        raise ValueError(
            "the label is a vector of 0 and 1, which names no classes: list their names"
        )
    labels: Iterable[str] = map(label_text, cell if isinstance(cell, list) else [cell])
    if separator:
        parts = (part.strip() for label in labels for part in label.split(separator))
        labels = (part.removeprefix("__label__") for part in parts)
    distinct = [label for label in dict.fromkeys(labels) if label]
    return distinct if separator or distinct[1:] else "".join(distinct)


def label_list(label: RowLabel) -> list[str]:
    """A row's labels, however many it has."""
    return label if isinstance(label, list) else [label] if label else []


def label_key(label: str) -> str | Decimal:
    """What a label shares with its slips of letter case, final full stop or number format."""
    key = fold(label).removesuffix(".")
    return Decimal(key) if _NUMBER.fullmatch(key) else key


def class_finder(classes: Iterable[Any]) -> Callable[[str], Any]:
    """A function from a test row's label to the training class that it names, or None.

    >>> find = class_finder(["billing", 7])
    >>> find("Billing."), find("+7.0"), find("other")
    ('billing', 7, None)
    """
    plain = (label.item() if hasattr(label, "item") else label for label in classes)
    exact = {cell_text(label): label for label in plain}
    loose = {label_key(name): label for name, label in exact.items()}
    return partial(_find_class, exact, loose)


def _find_class(exact: dict[str, Any], loose: dict[Any, Any], name: str) -> Any:
    return exact[name] if name in exact else loose.get(label_key(name))


def are_measurements(counts: Counter[str]) -> bool:
    """Whether the labels are all amounts, some of them not whole, and most occur only once."""
    return (
        len(counts) >= _FEWEST_AMOUNTS
        and all(map(_AMOUNT.fullmatch, counts))
        and any(re.search(r"[$€£¥%]|[.,]0*[1-9]", label) for label in counts)
        and 2 * Counter(counts.values())[1] > len(counts)
    )


def not_one_class(label: str, others: Container[str]) -> str | None:
    """Why a label is no class's name, with the remedy. `others` are the labels that stand alone."""
    if _JSON.fullmatch(label):
        return "holds JSON. Export the table as JSON, in which a list is read as several labels"
    for separator in "|#;,":
        parts = [part.strip() for part in label.split(separator)]
        if parts[1:] and all(part in others or "__label__" in label for part in parts):
            return f"joins several labels. Split them with `label_separator='{separator}'`"
    if "__label__" in label:
        return "holds fastText's prefix. Delete it, or read the file with `input_format='fasttext'`"
    return None
