"""The report's charts."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from fastncd._base.printable import safe
from fastncd.comparison.records import KCurves, MethodResult
from fastncd.neighbors.voting import TIE_BREAKS
from fastncd.reporting.charts import line_styles, svg

_K_TICKS = (1, 2, 3, 5, 10, 20, 50)


def speed_chart(methods: Sequence[MethodResult]) -> str:
    """Accuracy, with its interval, against texts a second."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        lowest = min(method.score.interval[0] for method in methods if method.texts_per_second)
        for method, style in zip(methods, line_styles(), strict=False):
            accuracy, (low, high) = method.score.accuracy, method.score.interval
            if method.texts_per_second is None:
                # A majority line far below the methods would squeeze their points together.
                if accuracy >= lowest:
                    axes.axhline(accuracy, color="grey", linestyle=":", label="majority class")
                continue
            spread = [[max(0, accuracy - low)], [max(0, high - accuracy)]]
            name = safe(method.name)
            axes.errorbar(method.texts_per_second, accuracy, spread, ls="", label=name, **style)
        axes.set(xscale="log", xlabel="texts predicted a second", ylabel="accuracy")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:,.0f}" if x >= 1 else f"{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        figure.legend(loc="outside right upper")

    return svg(draw, 3.2)


def k_chart(curves: KCurves, chosen_k: int) -> str:
    """Accuracy against k for each rule, above the share of tied votes."""

    def draw(figure: Figure) -> None:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        k, accuracy = curves.k, curves.accuracy
        for rule, style in zip(TIE_BREAKS, line_styles(), strict=False):
            label = f"uniform, ties: {rule}"
            top.plot(k, accuracy["uniform"][rule], lw=1, ms=3, label=label, **style)
        top.plot(k, accuracy["linear"]["decrement"], "k-", lw=2, label="linear weights")
        top.plot(k, accuracy["distance"]["decrement"], "k--", lw=1, label="distance weights")
        if curves.upper_bound:
            top.plot(k, curves.upper_bound, ":", color="crimson", label="uniform, upper bound")
        top.axvline(chosen_k, color="grey", lw=1, linestyle="-.", label="recommended k")
        top.set(ylabel="accuracy")
        bottom.plot(k, curves.tied["uniform"], ".-", color="grey")
        bottom.set(xlabel="k, the number of neighbours", ylabel="tied votes", ylim=(0, None))
        bottom.yaxis.set_major_formatter("{x:.0%}")
        _log_ticks(bottom, [tick for tick in _K_TICKS if tick <= k[-1]])
        figure.legend(loc="outside right upper")

    return svg(draw, 3.6)


def shots_chart(methods: Sequence[MethodResult]) -> str:
    """Mean accuracy, with its standard deviation, against the rows a class."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for method, style in zip(methods, line_styles(), strict=False):
            if method.shots:
                shots, means, spreads = zip(
                    *((point.shots, point.mean, point.std) for point in method.shots), strict=True
                )
                axes.errorbar(shots, means, spreads, lw=1, label=safe(method.name), **style)
        axes.set(xlabel="training rows a class", ylabel="accuracy")
        _log_ticks(axes, shots)
        figure.legend(loc="outside right upper")

    return svg(draw, 3.2)


def _log_ticks(axes: Axes, ticks: Sequence[int]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.minorticks_off()
