"""What `compare` returns."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from numpy.typing import NDArray

from fastncd.comparison.records import Findings, MethodResult
from fastncd.comparison.summary import as_text


@dataclass(frozen=True, repr=False)
class Comparison(Findings):
    """The result of `compare`. Printing it gives the table; ``result[name]`` is one method's part.

    Attributes
    ----------
    methods : list of MethodResult
        Best first, by accuracy and then macro F1. One of them is ``"majority"``.
    winner : str
    lead_is_real : bool
        Whether the winner beats every other method in a paired test at the 5% level.
    skipped : dict of str to str
        What could not be measured on this data, and why.
    n_train, n_test, folds : int or None
        `n_test` is None under cross-validation, and `folds` is None with test rows.
    classes : list
    rare_class : label or None
        The smaller class, if the training rows have two.
    audit : Audit
    threads : int
        How many the compression methods used. A baseline uses one.
    seed : int
    predictions : dict of str to ndarray
        Each method's label for each test row or, under cross-validation, each training row.
    """

    predictions: dict[str, NDArray[Any]] = field(compare=False)

    def __getitem__(self, name: str) -> MethodResult:
        return {method.name: method for method in self.methods}[name]

    def __repr__(self) -> str:
        return as_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the predictions, as plain values."""
        values = asdict(replace(self, predictions={}), dict_factory=_without_unasked)
        return {item.name: values[item.name] for item in fields(Findings)}

    def to_json(self) -> str:
        """`to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_html(self, title: str = "Comparison of text classifiers") -> str:
        """One self-contained page, to be saved as UTF-8. Needs the ``report`` extra."""
        from fastncd.comparison.report import render

        return render(self, title)


def _without_unasked(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in items if key != "upper_bound" or value is not None}
