"""A comparison as one HTML page that loads nothing and runs nothing."""

from collections import Counter
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from fastncd._base.extras import require
from fastncd._base.printable import safe
from fastncd.comparison import summary
from fastncd.comparison.records import Confusion, Findings, Label, MethodResult

# Beyond this a matrix shows the classes with the most mistakes: its cells grow as the square.
_MOST_CLASSES = 100
_CONFUSIONS_LISTED = 10


@dataclass(frozen=True)
class _Matrix:
    """What the page needs to draw one method's confusion matrix."""

    labels: list[Label]
    counts: dict[tuple[Label, Label], int]
    totals: Counter[Label]
    commonest: list[Confusion]


def render(findings: Findings, title: str) -> str:
    """The page. Every value is escaped, and the page's own policy forbids scripts as well."""
    jinja2 = require("jinja2", "report", "The HTML report")
    require("matplotlib", "report", "The HTML report")
    from fastncd.comparison import plots

    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
    )
    template = (files(__package__) / "report.html.jinja").read_text("utf-8")
    page: str = environment.from_string(template).render(
        title=title,
        findings=findings,
        summary=summary,
        plots=plots,
        matrix_of=lambda method: _matrix(method, findings.classes),
    )
    return page


def _printable(value: Any) -> Any:
    """Spell out the control characters of anything that is not already markup."""
    return value if hasattr(value, "__html__") else safe(value, keep="\n\t")


def _matrix(method: MethodResult, classes: list[Label]) -> _Matrix:
    wrong = [cell for cell in method.confusions if cell.label != cell.prediction]
    totals: Counter[Label] = Counter()
    troubles: Counter[Label] = Counter()
    for cell in method.confusions:
        totals[cell.label] += cell.count
    for cell in wrong:
        troubles.update({cell.label: cell.count, cell.prediction: cell.count})
    shown = set(sorted(classes, key=lambda label: -troubles[label])[:_MOST_CLASSES])
    return _Matrix(
        [label for label in classes if label in shown],
        {(cell.label, cell.prediction): cell.count for cell in method.confusions},
        totals,
        wrong[:_CONFUSIONS_LISTED],
    )
