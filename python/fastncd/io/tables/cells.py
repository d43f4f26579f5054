"""Turning a cell of any format into a string."""

import datetime
import json
import math
import unicodedata
from collections.abc import Sequence
from typing import Any


def cell_text(cell: Any) -> str:
    """A cell as the text that its author saw; empty for a missing value.

    >>> [cell_text(cell) for cell in ("007", 7.0, 0.5, True, None, float("nan"))]
    ['007', '7', '0.5', 'true', '', '']
    """
    if isinstance(cell, str):
        return cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)


def single_text(cell: Any) -> str:
    """A cell that must hold one value, as a text; empty if it holds only white space."""
    if isinstance(cell, list | dict):
        raise ValueError("a list or an object stands where a text or a label belongs")
    text = str(cell_text(cell))
    return "" if text.isspace() else text


def joined_text(cells: Sequence[Any]) -> str:
    """Several cells as one text, with a space between those that are not empty."""
    return " ".join(filter(None, map(single_text, cells)))


def fold(name: str) -> str:
    """The form under which two spellings of a name count as one."""
    return unicodedata.normalize("NFKC", name).casefold().strip().lstrip("\ufeff")


def filled(cells: Sequence[Any]) -> int:
    """How many cells hold more than white space."""
    return sum(bool(cell_text(cell).strip()) for cell in cells)
