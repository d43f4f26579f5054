"""Drawing with Matplotlib. In SVG, text stays text, so a browser draws it in any script."""

import io
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fastncd",
    "text.parse_math": False,
    "text.usetex": False,
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
}
# These entries are left out of a file, so that the same chart has the same bytes on any day.
_METADATA_LEFT_OUT = {"svg": ("Creator", "Date", "Format", "Type"), "png": ("Software",)}


def figure_bytes(draw: Callable[[Figure], None], size: tuple[float, float], format: str) -> bytes:
    """The ``"svg"`` or ``"png"`` file of what `draw` puts on a figure of `size` inches."""
    file = io.BytesIO()
    with rc_context(_STYLE):
        figure = Figure(figsize=size, dpi=150, layout="constrained")
        draw(figure)
        metadata = dict.fromkeys(_METADATA_LEFT_OUT[format])
        figure.savefig(file, format=format, dpi=figure.dpi, metadata=metadata)
    return file.getvalue()


def svg(draw: Callable[[Figure], None], height: float) -> str:
    """An ``<svg>`` element as wide as a report's column of text."""
    return "<svg" + figure_bytes(draw, (8.5, height), "svg").decode().partition("<svg")[2]


def line_styles() -> Iterator[dict[str, Any]]:
    """Colours with markers, so that neither alone has to tell the lines apart."""
    for number, marker in enumerate(itertools.cycle("osD^vPX*<>h")):
        yield {"color": colormaps["tab10"](number % 10), "marker": marker}
