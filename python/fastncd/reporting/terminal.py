"""Drawing elements for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator

from rich.cells import cell_len
from rich.text import Text

from fastncd._base.printable import safe
from fastncd.reporting.elements import Collapsible, Element, Heading, Line, Marked, TextTable

_STYLES = {"for": "black on bright_cyan", "against": "underline black on bright_yellow"}
_BRACKETS = {"for": "[]", "against": "{}"}
_WRAPPER = textwrap.TextWrapper(100, subsequent_indent="  ", break_on_hyphens=False)


def plain_text(elements: Iterable[Element]) -> str:
    """The elements without colour. Brackets stand for the highlights."""
    return "\n".join(line.plain for line in draw(elements, color=False))


def draw(elements: Iterable[Element], color: bool) -> Iterator[Text]:
    """One paragraph after another, with an empty line before a heading and around a table."""
    last: Element | None = None
    for element in _shown(elements):
        apart = isinstance(element, Heading | TextTable) or isinstance(last, TextTable)
        if apart and last and not isinstance(last, Heading):
            yield Text()
        match last := element:
            case Heading(text):
                yield Text(safe(text), "bold")
            case Line(text, style):
                yield Text(safe(text) if style == "code" else _WRAPPER.fill(safe(text)))
            case TextTable() as table:
                yield from _table(table)
            case Marked() as marked:
                yield _marked(marked, color)


def _shown(elements: Iterable[Element]) -> Iterator[Element]:
    for element in elements:
        if isinstance(element, Collapsible):
            yield from _shown(element.elements)
        elif isinstance(element, Heading | Line | TextTable | Marked):
            yield element


def _marked(marked: Marked, color: bool) -> Text:
    line = Text.assemble((f"{safe(marked.caption)}: " if marked.caption else "", "dim"))
    for run, tone in marked.runs:
        if tone is None or color:
            line.append(safe(run), tone and _STYLES[tone])
        else:
            line.append(safe(run).join(_BRACKETS[tone]))
    return line


def _table(table: TextTable) -> Iterator[Text]:
    # Rich's tables cut digits in a narrow terminal, and take seconds over thousands of rows.
    rows = [[safe(cell) for cell in row] for row in table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if side == "<" else gap + cell

    for number, row in enumerate(rows):
        yield Text(
            "  ".join(map(padded, row, widths, table.sides)).rstrip(), "" if number else "dim"
        )
