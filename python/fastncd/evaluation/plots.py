"""The charts of an evaluation's report."""

from matplotlib.figure import Figure

from fastncd.evaluation.records import CalibrationBin, CurvePoint, Threshold


def draw_coverage(curve: list[CurvePoint], threshold: Threshold | None, figure: Figure) -> None:
    """The share of right answers against coverage, above the confidence that gives each."""
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    coverage = [point.coverage for point in curve]
    # A model with few distinct confidences can run only at the marked points.
    style = ".-" if len(coverage) < 50 else "-"
    top.plot(coverage, [point.precision for point in curve], style, label="test rows")
    bottom.plot(coverage, [point.confidence for point in curve], style, color="grey")
    if threshold:
        label = f"wanted, {threshold.precision:g}"
        top.axhline(threshold.precision, color="grey", linestyle=":", label=label)
        if threshold.min_confidence is not None:
            label = f"minimum confidence, {threshold.min_confidence}"
            top.plot(threshold.coverage, threshold.observed_precision, "oC1", label=label)
            bottom.plot(threshold.coverage, threshold.min_confidence, "oC1")
        top.legend(loc="best")
    top.set(ylabel=threshold.measure if threshold else "pooled accuracy")
    bottom.set(xlabel="coverage: the share of the answers that are kept", xlim=(0, 1.01))
    bottom.set(ylabel="minimum confidence", ylim=(0, 1.05))
    bottom.xaxis.set_major_formatter("{x:.0%}")


def draw_calibration(bins: list[CalibrationBin], figure: Figure) -> None:
    """Accuracy against confidence. A calibrated model follows the diagonal."""
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), ":", color="grey", label="perfect calibration")
    axes.plot([b.confidence for b in bins], [b.accuracy for b in bins], "o-", label="test rows")
    axes.set(xlabel="confidence", ylabel="accuracy")
    axes.legend(loc="best")
