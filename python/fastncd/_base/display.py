"""Sentences and tables, for the terminal and for notebooks."""

import html
import textwrap
from collections.abc import Iterable, Sequence

from fastncd._base import printable
from fastncd._base.printable import safe
from fastncd._base.texts import Text

#: A header, then the rows.
Cells = Sequence[Sequence[str]]

_WIDTH = 100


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


def wrapped(lines: Iterable[str]) -> str:
    """Each line wrapped on its own, with a hanging indent."""
    wrapper = textwrap.TextWrapper(_WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))


def aligned(rows: Cells) -> str:
    """A table whose first column holds names and whose other columns hold figures."""
    cells = [[safe(cell) for cell in row] for row in rows]
    return "\n".join(printable.aligned(cells, "<".ljust(len(rows[0]), ">")))


def html_table(rows: Cells, notes: Iterable[str] = ()) -> str:
    """A table with sentences under it, for a notebook's ``_repr_html_``. All of it is escaped."""

    def tagged(tag: str, texts: Iterable[str]) -> str:
        # Jupyter typesets whatever stands between two dollar signs in one text node.
        escaped = (html.escape(safe(text)).replace("$", "<span>$</span>") for text in texts)
        return "".join(f"<{tag}>{text}</{tag}>" for text in escaped)

    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows[1:])
    head = f"<thead><tr>{tagged('th', rows[0])}</tr></thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>{tagged('p', notes)}"
