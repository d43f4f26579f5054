"""Drawing elements as HTML, with no script and nothing to fetch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

from fastncd._base.printable import safe
from fastncd.reporting import elements as shown

# A confusion matrix of more classes is too large to read.
_MAX_CLASSES = 30

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
</head>
<body class="fastncd-page">
<h1>{title}</h1>
{body}
</body>
</html>
"""


def page(title: str, elements: Iterable[shown.Element]) -> str:
    """A whole document, to be saved as UTF-8."""
    return _PAGE.format(title=escape(safe(title)), body=fragment(elements))


def fragment(elements: Iterable[shown.Element]) -> str:
    """One HTML element, for a notebook's cell."""
    style = files("fastncd.reporting").joinpath("style.css").read_text("utf-8")
    return "\n".join([f'<div class="fastncd"><style>{style}</style>', *_draw(elements), "</div>"])


def _text(text: object, keep: str = "") -> str:
    # Jupyter typesets whatever stands between two dollar signs in one text node.
    return escape(safe(text, keep)).replace("$", "<span>$</span>")


def _draw(elements: Iterable[shown.Element]) -> Iterator[str]:
    for element in elements:
        match element:
            case shown.Heading(text):
                yield f"<h2>{_text(text)}</h2>"
            case shown.Line(text, style):
                yield f'<p class="{style}">{_text(text)}</p>'
            case shown.TextTable(rows):
                yield '<div class="scroll"><table>' + _row("th", rows[0], element.sides)
                yield from (_row("td", row, element.sides) for row in rows[1:])
                yield "</table></div>"
            case shown.Marked():
                yield _marked(element)
            case shown.Collapsible(title, inner, is_open):
                yield f"<details{' open' * is_open}><summary>{_text(title)}</summary>"
                yield from _draw(inner)
                yield "</details>"
            case shown.ConfusionMatrix(counts):
                yield from _matrix(counts)
            case shown.Chart(draw, height):
                from fastncd.reporting.charts import svg

                yield svg(draw, height)


def _marked(marked: shown.Marked) -> str:
    runs = ((_text(run, keep="\r\n\t"), tone) for run, tone in marked.runs)
    body = "".join(f'<mark class="{tone}">{run}</mark>' if tone else run for run, tone in runs)
    caption = f"<small>{_text(marked.caption)}</small>" if marked.caption else ""
    return f'<div class="text">{caption}<div dir="auto">{body}</div></div>'


def _row(tag: str, cells: Sequence[object], sides: str) -> str:
    openings = (f'<{tag} class="number">' if side == ">" else f"<{tag}>" for side in sides)
    pairs = zip(openings, cells, strict=True)
    return "<tr>" + "".join(f"{opening}{_text(cell)}</{tag}>" for opening, cell in pairs) + "</tr>"


def _matrix(counts: Mapping[tuple[Any, Any], int]) -> Iterator[str]:
    # The labels of a test set may be of another type than the model's.
    labels = sorted({x for cell in counts for x in cell}, key=lambda x: (isinstance(x, str), x))
    if len(labels) > _MAX_CLASSES:
        return
    names = [f"<th><div>{_text(label)}</div></th>" for label in labels]
    yield "<h2>Confusion matrix</h2>"
    yield '<p class="quiet">Each row is a true label and each column a prediction.</p>'
    yield f'<div class="scroll"><table class="matrix"><tr><th></th>{"".join(names)}</tr>'
    for label, name in zip(labels, names, strict=True):
        row = [counts.get((label, prediction), 0) for prediction in labels]
        yield f"<tr>{name}"
        for prediction, count in zip(labels, row, strict=True):
            kind = "right" if label == prediction else "wrong"
            share = (count / max(sum(row), 1)) ** 0.5
            yield f'<td class="{kind}" style="--share:{share:.2f}">{count or ""}</td>'
        yield "</tr>"
    yield "</table></div>"
