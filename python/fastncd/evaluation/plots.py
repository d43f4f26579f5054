"""The charts of an evaluation's report."""

from matplotlib.figure import Figure

from fastncd.evaluation.result import Evaluation
from fastncd.reporting.charts import svg


def coverage_chart(result: Evaluation) -> str:
    """Precision against coverage, above the confidence that gives each coverage."""

    def draw(figure: Figure) -> None:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1))
        coverage = [point.coverage for point in result.curve]
        # A model with few distinct confidences can run only at the marked points.
        style = ".-" if len(coverage) < 50 else "-"
        top.plot(coverage, [point.precision for point in result.curve], style, label="test rows")
        bottom.plot(coverage, [point.confidence for point in result.curve], style, color="grey")
        if threshold := result.threshold:
            label = f"wanted precision, {threshold.precision:g}"
            top.axhline(threshold.precision, color="grey", linestyle=":", label=label)
            if threshold.min_confidence is not None:
                label = f"minimum confidence, {threshold.min_confidence}"
                top.plot(threshold.coverage, threshold.observed_precision, "oC1", label=label)
                bottom.plot(threshold.coverage, threshold.min_confidence, "oC1")
            top.legend(loc="lower left")
        top.set(ylabel="precision")
        bottom.set(xlabel="coverage: the share of texts that get an answer", xlim=(0, 1.01))
        bottom.set(ylabel="minimum confidence", ylim=(0, 1.05))
        bottom.xaxis.set_major_formatter("{x:.0%}")

    return svg(draw, 4.2)


def calibration_chart(result: Evaluation) -> str:
    """Accuracy against confidence, beside the number of rows in each bin."""

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        bins = result.calibration
        left.plot((0, 1), (0, 1), ":", color="grey", label="perfect calibration")
        left.plot([b.confidence for b in bins], [b.accuracy for b in bins], "o-", label="test rows")
        left.set(xlabel="confidence", ylabel="accuracy")
        left.legend(loc="best")
        middles, width = [(b.low + b.high) / 2 for b in bins], bins[0].high - bins[0].low
        right.bar(middles, [b.count for b in bins], 0.9 * width)
        right.set(xlabel="confidence", ylabel="rows", xlim=(0, 1))

    return svg(draw, 3)
