"""Reports as one HTML page that loads nothing and runs nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastncd._base.extras import require
from fastncd._base.printable import safe

# The cells of a matrix grow as the square of its classes, so a larger one is cut to this many.
_MAX_CLASSES = 100


def require_report_extra(purpose: str = "The HTML report") -> None:
    """Say how to install the packages that reports need, if they are missing."""
    for module in "jinja2", "matplotlib":
        require(module, "report", purpose)


def render_page(package: str, template: str, **values: Any) -> str:
    """Fill in a template of `package` that extends ``page.html.jinja`` and is given a `title`.

    Every value is escaped, and the page's own policy forbids scripts as well.
    """
    require_report_extra()
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(name, "") for name in (package, __package__)]
        ),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
    )
    environment.globals["matrix_of"] = _matrix_of
    return environment.get_template(template).render(values)


def _printable(value: Any) -> Any:
    """Spell out the control characters of anything that is not already markup."""
    return value if hasattr(value, "__html__") else safe(value, keep="\n\t")


@dataclass(frozen=True)
class _Matrix:
    """What the page needs to draw a confusion matrix."""

    labels: list[Any]
    counts: dict[tuple[Any, Any], int]
    totals: Counter[Any]


def _matrix_of(confusions: Sequence[Any], classes: Sequence[Any]) -> _Matrix:
    """The matrix of `classes`, or of those with the most mistakes if there are too many."""
    totals: Counter[Any] = Counter()
    mistakes: Counter[Any] = Counter()
    for cell in confusions:
        totals[cell.label] += cell.count
        if cell.label != cell.prediction:
            mistakes.update({cell.label: cell.count, cell.prediction: cell.count})
    shown = set(sorted(classes, key=lambda label: -mistakes[label])[:_MAX_CLASSES])
    counts = {(cell.label, cell.prediction): cell.count for cell in confusions}
    return _Matrix([label for label in classes if label in shown], counts, totals)
