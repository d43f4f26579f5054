"""Labels as files spell them: which spellings mean one class, and which columns hold no classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from fastncd.io.tables.cells import cell_text, fold, single_text

_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)")
_AMOUNT = re.compile(r"[$€£¥]? ?[-+]?[0-9][0-9.,]*(e[-+]?[0-9]+)? ?[€%]?")
_FEWEST_AMOUNTS = 6


def label_text(cell: Any) -> str:
    """A cell as a label: trimmed, with its accents composed and any lone surrogate escaped."""
    label = unicodedata.normalize("NFC", single_text(cell).strip())
    return label.encode(errors="backslashreplace").decode()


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
    return lambda name: exact[name] if name in exact else loose.get(label_key(name))


def are_measurements(counts: Counter[str]) -> bool:
    """Whether the labels are all amounts, some of them not whole, and most occur only once."""
    return (
        len(counts) >= _FEWEST_AMOUNTS
        and all(map(_AMOUNT.fullmatch, counts))
        and any(re.search(r"[$€£¥%]|[.,]0*[1-9]", label) for label in counts)
        and 2 * Counter(counts.values())[1] > len(counts)
    )


def joined_labels(labels: Counter[str]) -> list[str]:
    """The labels that look like several: joined by a bar, or made up of other labels."""
    split = {label: re.split("[,;]", label) for label in labels}
    return [
        label
        for label, parts in split.items()
        if "|" in label.strip("|") or (parts[1:] and all(part.strip() in labels for part in parts))
    ]
