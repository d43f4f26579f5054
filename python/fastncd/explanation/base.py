"""The ways in which every explanation can be shown."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rich.console import Console, ConsoleOptions
from rich.text import Text

from fastncd._base.arguments import whole_number
from fastncd.reporting import browser, terminal
from fastncd.reporting.elements import Element, Line
from fastncd.reporting.result import Result

# The characters of each text that are shown, unless the whole is asked for.
_EXCERPT, _PAGE_EXCERPT = 400, 3_000


class View(NamedTuple):
    """The options of `Explanation.show`. `limit` is the most characters shown of each text."""

    detail: bool
    top: int | None
    limit: int | None


@dataclass(frozen=True)
class Explanation(Result):
    """Why a text got its label. ``print`` and notebooks show it.

    The methods that show it take the same options. `detail` adds each LZ77 symbol with its bits,
    or for a class model each word's contribution. `top` keeps only that many neighbours' texts or
    passages. `full` shows long texts whole, in place of their most highlighted stretch.

    Attributes
    ----------
    text : str
        The text as the classifier saw it.
    prediction : str or int
        A list of them, if the model gives a text several labels.
    confidence : float
        The prediction's probability, as ``predict_proba`` gives it; a list for a list of labels.
    notes : tuple of str
        What else shaped the decision, or what is shown.
    """

    text: str = field(repr=False)
    prediction: Any
    confidence: Any
    notes: tuple[str, ...]

    def to_text(self, *, detail: bool = False, top: int | None = None, full: bool = False) -> str:
        """Return plain text, with brackets around the highlights."""
        return terminal.plain_text(self._elements(detail, top, None if full else _EXCERPT))

    def to_html(self, *, detail: bool = False, top: int | None = None, full: bool = False) -> str:
        """Return a self-contained HTML page."""
        elements = self._elements(detail, top, None if full else _PAGE_EXCERPT)
        return browser.page("Why the text got its label", elements)

    def show(self, *, detail: bool = False, top: int | None = None, full: bool = False) -> None:
        """Print to standard output, in colour on a terminal or in a notebook."""
        console, elements = Console(), self._elements(detail, top, None if full else _EXCERPT)
        if _has_color(console):
            console.print(Text("\n").join(terminal.draw(elements, color=True)))
        else:
            print(terminal.plain_text(elements))

    def __rich_console__(self, console: Console, _: ConsoleOptions) -> Iterator[Text]:
        return terminal.draw(self._elements(), _has_color(console))

    def _repr_html_(self) -> str:
        return browser.fragment(self._elements(limit=_PAGE_EXCERPT))

    def _elements(
        self, detail: bool = False, top: int | None = None, limit: int | None = _EXCERPT
    ) -> Iterator[Element]:
        if top is not None:
            top = whole_number("top", top, least=0)
        pairs = zip(listify(self.prediction), listify(self.confidence), strict=True)
        named = ", ".join(f"{label} (confidence {confidence:.2f})" for label, confidence in pairs)
        yield Line(f"Prediction: {named or 'no label'}", "verdict")
        yield from map(Line, self.notes)
        yield from self._evidence(View(detail, top, limit))

    @abstractmethod
    def _evidence(self, view: View) -> Iterator[Element]:
        """What follows the prediction."""


def listify(value: Any) -> list[Any]:
    """A label or its confidence as a list, whether the model gives a text one or several."""
    return value if isinstance(value, list) else [value]


def named_labels(labels: Any) -> str:
    """A text's label or labels, in words."""
    return ", ".join(map(str, listify(labels))) or "no label"


def _has_color(console: Console) -> bool:
    return console.color_system is not None and not console.no_color
