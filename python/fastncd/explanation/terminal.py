"""Drawing an explanation for a terminal."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from fastncd._base.printable import aligned

from .layout import Collapsible, Element, Heading, Line, Marked, TextTable, printable

_STYLES = {"for": "black on bright_cyan", "against": "underline black on bright_yellow"}
_BRACKETS = {"for": "[]", "against": "{}"}


def draw(blocks: Iterable[Element], color: bool) -> Iterator[Text]:
    """One paragraph after another. Without `color`, brackets stand for the highlights."""
    for position, block in enumerate(blocks):
        match block:
            case Heading(text):
                if position:
                    yield Text()
                yield Text(printable(text), "bold")
            case Line(text):
                yield Text(printable(text))
            case TextTable():
                yield Text()
                yield from _table(block)
                yield Text()
            case Marked():
                yield _marked(block, color)
            case Collapsible(_, inner):
                yield from draw(inner, color)


def _marked(block: Marked, color: bool) -> Text:
    line = Text.assemble((f"{printable(block.caption)}: " if block.caption else "", "dim"))
    for run, tone in block.runs:
        text = printable(run)
        if tone is None or color:
            line.append(text, tone and _STYLES[tone])
        else:
            line.append(text.join(_BRACKETS[tone]))
    return line


def _table(table: TextTable) -> Iterator[Text]:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    for number, line in enumerate(aligned(rows, table.align)):
        yield Text(line, "" if number else "dim")
