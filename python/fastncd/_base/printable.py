"""Showing users' text in a terminal: safely, and in columns."""

import re
from collections.abc import Sequence

# Control characters, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object, keep: str = "") -> str:
    r"""`text` on one line, with every character that a terminal would obey spelled out.

    A surrogate that stands for a byte that is not UTF-8 is spelled as that byte.

    >>> print(safe("red\x1b[31m\ncaf\udce9"))
    red\x1b[31m\ncaf\xe9
    """

    def spelled(hit: re.Match[str]) -> str:
        return hit[0] if hit[0] in keep else ascii(hit[0])[1:-1].replace(r"\udc", r"\x")

    return _UNSAFE.sub(spelled, str(text))


def aligned(rows: Sequence[Sequence[str]], alignment: str) -> list[str]:
    """The rows as lines of columns. `alignment` has ``<`` or ``>`` for each column.

    Rich's tables cut digits in a narrow terminal, and take seconds over thousands of rows.

    >>> aligned([["label", "rows"], ["日本", "7"]], "<>")
    ['label  rows', '日本      7']
    """
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if side == "<" else gap + cell

    return ["  ".join(map(padded, row, widths, alignment)).rstrip() for row in rows]
