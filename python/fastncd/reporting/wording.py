"""Phrases for messages and reports."""

from collections.abc import Iterable

from fastncd._base.texts import Text


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "class")
    ('1 row', '1,200 classes')
    """
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few distinct items, and how many more there are.

    >>> listed("abacd", 2)
    "'a', 'b' and 2 more"
    """
    distinct = list(dict.fromkeys(items))
    shown = ", ".join(f"{item!r:.60}" for item in distinct[:most])
    return shown + f" and {len(distinct) - most:,} more" * (len(distinct) > most)


def excerpt(text: Text, length: int = 300) -> str:
    """The first `length` characters of a text, with an ellipsis if it has more."""
    if isinstance(text, bytes):
        text = text[: 4 * length + 4].decode(errors="replace")
    return text if len(text) <= length else text[:length] + "…"
