"""What `compare` returns."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from fastncd._base.arrays import Ints
from fastncd._base.display import counted, html_table
from fastncd.comparison import summary
from fastncd.comparison.records import DataChecks, MethodResult
from fastncd.reporting.page import render_page, require_report_extra
from fastncd.scoring.confusions import Label


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. ``print`` gives its tables; ``result[name]`` is one method's part.

    Attributes
    ----------
    methods : list of MethodResult
        Best first, by accuracy and then macro F1. One of them is ``"majority"``.
    winner : str
    lead_is_real : bool
        Whether the winner beats every other method in a paired test at the 5% level.
    skipped : dict of str to str
        What could not be measured on this data, and why.
    unfinished : list of str
        The methods that are still to run, in a result that `compare` passes to `on_result`.
    n_train, n_test : int or None
        The rows fitted on and the rows scored. `n_test` is None under cross-validation.
    folds : int or None
        None unless the methods were cross-validated.
    hold_out : bool
        Whether the scored rows were held out of a large training set.
    classes : list
    rare_class : label or None
        The smaller class, if the training rows have two.
    audit : DataChecks
    threads : int
        The threads that the compression methods used. A baseline uses one.
    seed : int
    predictions : dict of str to ndarray
        Each method's label for each scored row.
    scored : ndarray
        The position of each scored row, from 0: in the test set if there is one, and otherwise in
        the training set.
    """

    methods: list[MethodResult]
    winner: str
    lead_is_real: bool
    skipped: dict[str, str]
    unfinished: list[str]
    n_train: int
    n_test: int | None
    folds: int | None
    hold_out: bool
    classes: list[Label]
    rare_class: Label | None
    audit: DataChecks
    threads: int
    seed: int
    predictions: dict[str, NDArray[Any]] = field(compare=False)
    scored: Ints = field(compare=False)

    def __getitem__(self, name: str) -> MethodResult:
        return {method.name: method for method in self.methods}[name]

    def __str__(self) -> str:
        return summary.as_text(self)

    def __repr__(self) -> str:
        return (
            f"<Comparison of {counted(len(self.methods), 'method')} on "
            f"{counted(len(self.scored), 'row')}: {self.winner} has the best accuracy, "
            f"{self.methods[0].score.accuracy:.3f}>"
        )

    def _repr_html_(self) -> str:
        paragraphs = summary.design(self), summary.verdict(self), summary.data_notes(self)
        return html_table(summary.score_table(self), map(" ".join, paragraphs))

    def to_dict(self) -> dict[str, Any]:
        """Everything but `predictions` and `scored`, as plain values."""
        values = asdict(replace(self, predictions={}), dict_factory=_without_unasked)
        del values["predictions"], values["scored"]
        return values

    def to_json(self) -> str:
        """`to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_html(self, title: str = "Comparison of text classifiers", command: str = "") -> str:
        """One self-contained page, to be saved as UTF-8. Needs the ``report`` extra.

        `command` is shown as the way to fit the winner.
        """
        require_report_extra()
        from fastncd.comparison import plots

        return render_page(
            "fastncd.comparison",
            "report.html.jinja",
            title=title,
            command=command,
            result=self,
            summary=summary,
            plots=plots,
        )


def _without_unasked(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in items if key != "upper_bound" or value is not None}
