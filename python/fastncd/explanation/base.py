"""The ways in which every explanation can be shown."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.console import Console, ConsoleOptions
from rich.text import Text

from fastncd._base.arguments import whole_number
from fastncd.reporting import browser, terminal
from fastncd.reporting.elements import Element, Line
from fastncd.reporting.result import Result
from fastncd.scoring.confusions import Label

# The characters of each text that are shown, unless the whole is asked for.
_EXCERPT, _PAGE_EXCERPT = 400, 3_000


@dataclass(frozen=True)
class Explanation(Result):
    """Why a text got its label. ``print`` and notebooks show it.

    The methods that show it take the same options. `detail` adds each LZ77 symbol with its bits,
    or for a class model each word's pull. `top` keeps only that many neighbours' texts or
    passages. `full` shows long texts whole, in place of their most highlighted stretch.

    Attributes
    ----------
    text : str
        The text as the classifier saw it.
    prediction : str or int
    confidence : float
        The prediction's probability, as ``predict_proba`` gives it.
    notes : tuple of str
        What else shaped the decision, or what is shown.
    """

    text: str = field(repr=False)
    prediction: Label
    confidence: float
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
        yield Line(f"Prediction: {self.prediction} (confidence {self.confidence:.2f})", "verdict")
        yield from map(Line, self.notes)
        yield from self._evidence(detail, top, limit)

    @abstractmethod
    def _evidence(self, detail: bool, top: int | None, limit: int | None) -> Iterator[Element]:
        """What follows the prediction, with each text cut to `limit` characters."""


def _has_color(console: Console) -> bool:
    return console.color_system is not None and not console.no_color
