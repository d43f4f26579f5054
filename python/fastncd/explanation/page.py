"""Drawing an explanation as HTML, with no script and nothing to fetch."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from .layout import Collapsible, Element, Heading, Line, Marked, TextTable, printable

# Every rule is scoped, and no text colour is set outside highlights, to suit any notebook theme.
_STYLE = """
.fastncd {font: 15px/1.55 system-ui, sans-serif; max-width: 62em; overflow-wrap: anywhere}
.fastncd h3 {font-size: 1.05em; margin: 1em 0 .4em; padding-top: .8em; border-top: 1px solid #8885}
.fastncd h3:first-of-type {font-size: 1.4em; margin-top: 0; padding-top: 0; border: 0}
.fastncd p {margin: .3em 0}
.fastncd table {border-collapse: collapse; margin: .8em 0; font-variant-numeric: tabular-nums}
.fastncd th, .fastncd td {padding: .1em .7em; text-align: left; unicode-bidi: plaintext}
.fastncd th {border-bottom: 1px solid #8888}
.fastncd td {white-space: pre-wrap}
.fastncd .number {text-align: right; white-space: nowrap}
.fastncd .text {display: flex; gap: 1em; margin: .4em 0}
.fastncd .text small {flex: 0 0 6em; opacity: .7; padding-top: .15em}
.fastncd .text div {flex: 1; white-space: pre-wrap}
.fastncd mark {color: #000; border-radius: 2px}
.fastncd mark.for {background: #b5e3f7}
.fastncd mark.against {background: #ffd699; text-decoration: underline}
.fastncd summary {cursor: pointer}
"""

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>fastncd explain</title>
</head>
<body style="margin: 1.5em">
{}
</body>
</html>
"""


def fragment(blocks: Iterable[Element]) -> str:
    """One element, to be placed in another page."""
    # The last two classes stop a notebook from typesetting what lies between dollar signs.
    opening = '<div class="fastncd tex2jax_ignore mathjax_ignore">'
    return "\n".join([opening, f"<style>{_STYLE}</style>", *_elements(blocks), "</div>"])


def page(blocks: Iterable[Element]) -> str:
    """A whole document."""
    return _PAGE.format(fragment(blocks))


def _text(text: str, keep: str = "") -> str:
    return escape(printable(text, keep))


def _elements(blocks: Iterable[Element]) -> Iterator[str]:
    unfolded = " open"
    for block in blocks:
        match block:
            case Heading(text):
                yield f"<h3>{_text(text)}</h3>"
            case Line(text):
                yield f"<p>{_text(text)}</p>"
            case TextTable(header, align, rows):
                yield "<table>" + _row("th", header, align)
                yield from (_row("td", row, align) for row in rows)
                yield "</table>"
            case Marked():
                yield _marked(block)
            case Collapsible(title, inner):
                yield f"<details{unfolded}><summary>{_text(title)}</summary>"
                yield from _elements(inner)
                yield "</details>"
                unfolded = ""


def _marked(block: Marked) -> str:
    runs = ((_text(run, keep="\r\n\t"), tone) for run, tone in block.runs)
    body = "".join(f'<mark class="{tone}">{run}</mark>' if tone else run for run, tone in runs)
    caption = f"<small>{_text(block.caption)}</small>" if block.caption else ""
    return f'<div class="text">{caption}<div dir="auto">{body}</div></div>'


def _row(tag: str, cells: Sequence[str], align: str) -> str:
    openings = (f'<{tag} class="number">' if side == ">" else f"<{tag}>" for side in align)
    pairs = zip(openings, cells, strict=True)
    return "<tr>" + "".join(f"{opening}{_text(cell)}</{tag}>" for opening, cell in pairs) + "</tr>"
