"""The parts of a comparison's result. Each becomes a JSON object with the same field names."""

from dataclasses import dataclass, field
from typing import Any

from fastncd._base.display import html_table
from fastncd.scoring.confusions import Confusion, Label, Mistake
from fastncd.scoring.scores import PairedTest, Score

Setting = dict[str, Any]


@dataclass(frozen=True)
class DataChecks:
    """The faults in the data that could bias the scores. Lists of rows stop at 100.

    Two texts count as one if they differ only in case, spacing or punctuation.

    Attributes
    ----------
    train_duplicates, test_duplicates : int
        Rows that repeat an earlier text of their own set.
    conflicting_texts : int
        Texts with more than one label, in either set or across the two.
    conflicting_train_rows, conflicting_test_rows : list of int
    leaked : int
        Test rows whose text is also in the training set.
    leaked_rows : list of int
    unseen_labels : list
        Labels of test rows that no training row has.
    small_classes : list
        Classes with fewer rows than there are folds.
    """

    train_duplicates: int
    test_duplicates: int
    conflicting_texts: int
    conflicting_train_rows: list[int] = field(repr=False)
    conflicting_test_rows: list[int] = field(repr=False)
    leaked: int
    leaked_rows: list[int] = field(repr=False)
    unseen_labels: list[Label] = field(repr=False)
    small_classes: list[Label] = field(repr=False)


@dataclass(frozen=True)
class KCurves:
    """Scores against the number of neighbours. Every list has one entry for each of `k`.

    Attributes
    ----------
    k : list of int
    accuracy : dict
        ``accuracy[weights][tie_break]``.
    tied : dict
        ``tied[weights]``, the share of votes that needed the tie rule.
    upper_bound : list of float or None
        On request, the accuracy if every tie went to the true label. No classifier can reach it.
    """

    k: list[int]
    accuracy: dict[str, dict[str, list[float]]] = field(repr=False)
    tied: dict[str, list[float]] = field(repr=False)
    upper_bound: list[float] | None = field(repr=False)


@dataclass(frozen=True)
class ShotScore:
    """A method's accuracy with up to `shots` training rows a class: in each draw, and overall."""

    shots: int
    accuracies: list[float] = field(repr=False)
    mean: float
    std: float


@dataclass(frozen=True, repr=False)
class MethodResult:
    """Everything measured about one method.

    Attributes
    ----------
    name : str
    score : Score
    score_without_leaks : Score or None
        On the test rows that are not in the training set, if only some are.
    fit_seconds : float
        The time of one fit, with any choice of setting; under cross-validation, the mean.
    texts_per_second : float or None
        The speed of prediction. None for the majority class.
    winner_against : PairedTest or None
        The winner against this method, without leaked rows. None for the winner.
    setting : dict
        The parameters that `compare` chose on the training rows; empty if it chose none.
    k_curves : KCurves or None
    shots : list of ShotScore
    confusions : list of Confusion
        The cells of the confusion matrix that are not zero, largest first.
    mistakes : list of Mistake
        A seeded sample.
    """

    name: str
    score: Score
    score_without_leaks: Score | None
    fit_seconds: float
    texts_per_second: float | None
    winner_against: PairedTest | None
    setting: Setting
    k_curves: KCurves | None
    shots: list[ShotScore]
    confusions: list[Confusion]
    mistakes: list[Mistake]

    def __repr__(self) -> str:
        return f"<MethodResult {self.name}: {self.in_words()}>"

    def _repr_html_(self) -> str:
        cells = self.cells()
        return html_table([list(cells), list(cells.values())], [as_keywords(self.setting)])

    def in_words(self) -> str:
        """The main scores on one line."""
        return "accuracy {accuracy} ({95% interval}), macro F1 {macro F1}".format_map(self.cells())

    def cells(self) -> dict[str, str]:
        """The method's row in the table of scores, by column."""
        score, speed, test = self.score, self.texts_per_second, self.winner_against
        row = {
            "method": self.name,
            "accuracy": f"{score.accuracy:.3f}",
            "95% interval": "{:.3f}-{:.3f}".format(*score.interval),
            "macro F1": f"{score.macro_f1:.3f}",
        }
        if score.rare_f1 is not None:
            row["rare F1"] = f"{score.rare_f1:.3f}"
        if self.score_without_leaks:
            row["no leaks"] = f"{self.score_without_leaks.accuracy:.3f}"
        return row | {
            "fit (s)": "-" if speed is None else f"{self.fit_seconds:.2f}",
            "texts/s": "-" if speed is None else f"{speed:,.{0 if speed >= 10 else 2}f}",
            "p": "-" if test is None else _p_value(test.p_value),
        }


def as_keywords(setting: Setting) -> str:
    """A setting as it is passed in Python."""
    return ", ".join(f"{name}={value!r}" for name, value in setting.items())


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
