"""The charts of a comparison's report."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from fastncd._base.printable import safe
from fastncd.comparison.records import KCurves, MethodResult
from fastncd.reporting.charts import line_styles

_K_TICKS = (1, 2, 3, 5, 10, 20, 50)


def draw_speeds(methods: Sequence[MethodResult], figure: Figure) -> None:
    """Each method's score, with its interval, against texts a second."""
    axes = figure.subplots()
    for method, style in zip(methods, line_styles(), strict=False):
        score, (low, high) = method.score.micro_f1, method.score.interval
        if speed := method.texts_per_second:
            spread = [[max(0, score - low)], [max(0, high - score)]]
            axes.errorbar(speed, score, spread, ls="", label=safe(method.name), **style)
    axes.set(xscale="log", xlabel="texts predicted a second", ylabel=methods[0].measure)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(lambda x, _: f"{x:,.0f}" if x >= 1 else f"{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside right upper")


def draw_k_curves(curves: KCurves, chosen_k: int, figure: Figure) -> None:
    """Accuracy against k for each weighting and tie rule."""
    axes = figure.subplots()
    for (name, accuracy), style in zip(curves.series().items(), line_styles(), strict=False):
        axes.plot(curves.k, accuracy, lw=1, ms=3, label=name, **style)
    axes.axvline(chosen_k, color="grey", lw=1, linestyle="-.", label="chosen k")
    _finish(figure, axes, "k, the number of neighbours", [k for k in _K_TICKS if k in curves.k])


def draw_shots(methods: Sequence[MethodResult], figure: Figure) -> None:
    """Mean accuracy, with its standard deviation, against the rows a class."""
    axes = figure.subplots()
    for method, style in zip(methods, line_styles(), strict=False):
        if method.shots:
            shots, means, spreads = zip(
                *((p.shots, p.mean, p.std) for p in method.shots), strict=True
            )
            axes.errorbar(shots, means, spreads, lw=1, label=safe(method.name), **style)
    _finish(figure, axes, "training rows a class", shots)


def _finish(figure: Figure, axes: Axes, x_label: str, ticks: Sequence[int]) -> None:
    axes.set(xscale="log", xlabel=x_label, ylabel="accuracy")
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.minorticks_off()
    figure.legend(loc="outside right upper")
