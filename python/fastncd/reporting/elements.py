"""What a result shows, before it is drawn. Every string is plain text, never markup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Tone = Literal["for", "against"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Line:
    """A paragraph. A browser sets a verdict off and dims a quiet one; code is never wrapped."""

    text: str
    style: Literal["plain", "verdict", "quiet", "code"] = "plain"


@dataclass(frozen=True)
class TextTable:
    """A header, then the rows. `align` has ``<`` or ``>`` for each column up to the last ``<``."""

    rows: Sequence[Sequence[object]]
    align: str = "<"

    @property
    def sides(self) -> str:
        """The alignment of every column."""
        return self.align.ljust(len(self.rows[0]), ">")


@dataclass(frozen=True)
class Marked:
    """A text under a caption, as runs that are highlighted or not."""

    caption: str
    runs: Sequence[tuple[str, Tone | None]]


@dataclass(frozen=True)
class Collapsible:
    """Elements that a browser hides behind their title. A terminal shows them without it."""

    title: str
    elements: Sequence["Element"]
    open: bool = False


@dataclass(frozen=True)
class ConfusionMatrix:
    """The rows for each (label, prediction). Only a browser draws it, and only if it is small."""

    counts: Mapping[tuple[Any, Any], int]


@dataclass(frozen=True)
class Chart:
    """What `draw` puts on a Matplotlib figure of `height` inches. Only a browser draws it."""

    draw: Callable[[Any], None]
    height: float


Element = Heading | Line | TextTable | Marked | Collapsible | ConfusionMatrix | Chart
