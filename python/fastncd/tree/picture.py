"""A tree as a picture: the dendrogram, the leaves' names, and a heat map of the distances."""

import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from rich.cells import cell_len
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from fastncd._base.arrays import Floats, Ints
from fastncd._base.printable import safe
from fastncd.reporting.charts import figure_bytes
from fastncd.reporting.wording import excerpt
from fastncd.tree.clustering import Tree

_NAME_LENGTH = 80
_FONT_POINTS = 9
# The sizes of the parts, in inches. The margin under the leaves holds the two scales.
_LEAF_HEIGHT = 0.17
_DENDROGRAM_WIDTH = 3.6
_HEAT_MAP_WIDTHS = (2.5, 8.0)
_GAP, _MARGIN = 0.15, 0.75
# A taller PNG gets a lower resolution, to bound memory. The names stay legible at 1,000 leaves.
_MAX_PIXELS_HIGH = 16_000
_MISSING_GLYPH = "Glyph .* missing from"


def draw_tree(tree: Tree, format: str) -> bytes:
    """The ``"svg"`` or ``"png"`` file of a tree."""
    # Turning the branches so that similar leaves are adjacent brings out the heat map's blocks.
    merges = hierarchy.optimal_leaf_ordering(tree.merges, tree.distances)
    order = hierarchy.leaves_list(merges)
    names = [_shown(tree.names[leaf]) for leaf in order]

    def draw(figure: Figure) -> None:
        figure.set_layout_engine("none")
        height = max(_LEAF_HEIGHT * len(names), 1.0)
        widths = _DENDROGRAM_WIDTH, _width_of(names), np.clip(height, *_HEAT_MAP_WIDTHS)
        size = np.array([sum(widths) + 3 * _GAP, height + _MARGIN + _GAP])
        figure.set_size_inches(*size)
        figure.set_dpi(min(figure.dpi, _MAX_PIXELS_HIGH / size[1]))

        def place(*inches: float) -> Axes:
            return figure.add_axes(tuple(inches / np.tile(size, 2)))

        lefts = _GAP + np.cumsum([0, *widths])
        left, middle, right = (place(lefts[i], _MARGIN, widths[i], height) for i in range(3))
        _draw_dendrogram(left, merges, order)
        _draw_names(middle, names)
        _draw_heat_map(right, place(lefts[2], _MARGIN - 0.2, widths[2], 0.12), tree, order)
        for axes in left, middle, right:
            axes.set(ylim=(len(names) - 0.5, -0.5), yticks=[])

    with warnings.catch_warnings(record=True) as missing:
        warnings.filterwarnings("once", _MISSING_GLYPH)
        picture = figure_bytes(draw, (1, 1), format)
    # A browser draws an SVG's text with its own fonts.
    if format == "png" and any("Glyph" in str(warning.message) for warning in missing):
        message = "the font lacks some characters of the names; an SVG file would show them"
        warnings.warn(message, stacklevel=2)
    return picture


def _shown(name: str) -> str:
    # XML cannot hold these two code points.
    return safe(excerpt(name, _NAME_LENGTH)).translate({0xFFFE: "\ufffd", 0xFFFF: "\ufffd"})


def _width_of(names: list[str]) -> float:
    """Inches for the longest name. A character that the font lacks counts by its terminal width."""
    font = FontProperties(size=_FONT_POINTS)
    measure = text_to_path.get_text_width_height_descent
    points = max(max(measure(n, font, False)[0], cell_len(n) * _FONT_POINTS / 2) for n in names)
    return float(points / 72 + _GAP)


def _draw_dendrogram(axes: Axes, merges: Floats, order: Ints) -> None:
    """SciPy's own drawing recurses, and fails on a deep tree."""
    lowest, highest = merges[:, 2].min(), merges[:, 2].max()
    room = max(highest - lowest, 0.01) / 20
    # Compression distances crowd together far above zero, so the axis starts near the first merge.
    nodes = [(lowest - room, float(row)) for row in np.argsort(order)]
    branches = []
    for first, second, distance, _ in merges.tolist():
        upper, lower = nodes[int(first)], nodes[int(second)]
        branches.append([upper, (distance, upper[1]), (distance, lower[1]), lower])
        nodes.append((distance, (upper[1] + lower[1]) / 2))
    axes.add_collection(LineCollection(branches, colors="#1f2328", linewidths=0.9))
    # Most large branches join just below the root, and a square-root scale spreads them out.
    end = highest + room / 10
    scale = (lambda x: np.sign(x - end) * np.sqrt(abs(x - end)), lambda x: end + x * abs(x))
    axes.set_xscale("function", functions=scale)
    axes.set(xlim=(end, lowest - room), xlabel="distance at which branches join")
    axes.locator_params("x", nbins=7, steps=(1, 2, 5, 10))
    axes.spines["left"].set_visible(False)


def _draw_names(axes: Axes, names: list[str]) -> None:
    """Stripes lead the eye from a short name to its row of the heat map."""
    axes.barh(range(0, len(names), 2), 1, 1, color="#f1f3f5")
    for row, name in enumerate(names):
        axes.annotate(name, (0, row), (4, 0), textcoords="offset points", va="center_baseline")
    axes.set_xlim(0, 1)
    axes.set_axis_off()


def _draw_heat_map(axes: Axes, scale: Axes, tree: Tree, order: Ints) -> None:
    # A few near-copies would otherwise take up the whole range of colours.
    low, high = np.quantile(tree.distances, (min(0.01, 1 / len(order)), 1))
    matrix = squareform(tree.distances)[np.ix_(order, order)]
    limits: dict[str, Any] = {"vmin": min(low, high - 0.01), "vmax": high}
    # Scaling the distances up before they are coloured takes a fraction of the memory.
    scaling: dict[str, Any] = {
        "aspect": "auto",
        "interpolation": "none",
        "interpolation_stage": "data",
    }
    image = axes.imshow(matrix, "YlGnBu_r", **scaling, **limits)
    axes.set_axis_off()
    label = "distance; the columns are in the order of the rows"
    axes.figure.colorbar(image, scale, orientation="horizontal", label=label, extend="min")
