"""The parts of a comparison's result. Each becomes a JSON object with the same field names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from fastncd.reporting.elements import Element, Line, TextTable
from fastncd.reporting.result import Result
from fastncd.reporting.wording import counted, listed
from fastncd.scoring.confusions import Confusion, Label, Mistake
from fastncd.scoring.scores import PairedTest, Score

Setting = dict[str, Any]

_ROWS_NAMED = 8


@dataclass(frozen=True)
class DataChecks:
    """The faults in the data that could bias the scores. Lists of rows stop at 100.

    Two texts count as one if they differ only in the amount of white space.

    Attributes
    ----------
    train_duplicates, test_duplicates : int
        Rows that repeat an earlier text of their own set.
    conflicting_texts : int
        Texts with more than one label, in either set or across the two.
    conflicting_train_rows, conflicting_test_rows : list of int
    leaked : int
        Test rows whose text is also in the training set, or among those that a fitted model holds.
    leaked_rows : list of int
    nearly_leaked : int
        Further test rows that are near-copies of such a text.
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
    nearly_leaked: int = field(repr=False)
    unseen_labels: list[Label] = field(repr=False)
    small_classes: list[Label] = field(repr=False)

    def in_words(self) -> Iterator[str]:
        """A sentence for each kind of fault that was found."""
        if self.train_duplicates or self.test_duplicates:
            tests = f" and {counted(self.test_duplicates, 'test row')}" * bool(self.test_duplicates)
            yield f"Duplicates: {counted(self.train_duplicates, 'training row')}{tests}."
        sets = {"training": self.conflicting_train_rows, "test": self.conflicting_test_rows}
        if where := "; ".join(f"{name} {_rows(rows)}" for name, rows in sets.items() if rows):
            yield f"Conflicting labels: {counted(self.conflicting_texts, 'text')} ({where})."
        if self.leaked:
            yield f"Test rows that are training texts: {self.leaked:,} ({_rows(self.leaked_rows)})."
        if self.nearly_leaked:
            yield f"Test rows that are near-copies of training texts: {self.nearly_leaked:,}."
        if self.unseen_labels:
            yield f"Test labels that no training row has: {listed(self.unseen_labels)}."
        if self.small_classes:
            yield f"Classes with fewer rows than folds: {listed(self.small_classes)}."


@dataclass(frozen=True)
class Change:
    """A test row whose prediction differs between two models, with the start of its text."""

    row: int
    text: str
    label: Label | list[Label]
    before: Label | list[Label]
    after: Label | list[Label]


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

    def series(self) -> dict[str, list[float]]:
        """The curves of accuracy that tables and charts show, by name."""
        return {
            "linear weights": self.accuracy["linear"]["decrement"],
            "distance weights": self.accuracy["distance"]["decrement"],
            **{f"uniform, ties: {rule}": row for rule, row in self.accuracy["uniform"].items()},
            **({"uniform, upper bound": self.upper_bound} if self.upper_bound else {}),
        }


@dataclass(frozen=True)
class ShotScore:
    """A method's accuracy with up to `shots` training rows a class: in each draw, and overall."""

    shots: int
    accuracies: list[float] = field(repr=False)
    mean: float
    std: float


@dataclass(frozen=True, repr=False)
class MethodResult(Result):
    """Everything measured about one method.

    Attributes
    ----------
    name : str
    measure : str
        What ranks it: ``"accuracy"`` or, with several labels a text, ``"micro F1"``.
    score : Score
    score_without_leaks : Score or None
        On the test rows that are neither training texts nor near-copies, if only some are.
    fit_seconds : float
        The time of one fit, with any choice of setting; under cross-validation, the mean.
        It is 0 for a model that was scored as it is.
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
    measure: str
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

    def _elements(self) -> list[Element]:
        return [score_table([self]), Line(as_keywords(self.setting), "code")]

    def in_words(self) -> str:
        """The main scores on one line."""
        _, first, interval, macro_f1, *_ = self.cells().values()
        return f"{self.measure} {first} ({interval}), macro F1 {macro_f1}"

    def cells(self) -> dict[str, str]:
        """The method's row in the table of scores, by column."""
        score, speed = self.score, self.texts_per_second
        p = self.winner_against.p_value if self.winner_against else None
        row = {
            "method": self.name,
            self.measure: f"{score.micro_f1:.3f}",
            "95% interval": "{:.3f}-{:.3f}".format(*score.interval),
            "macro F1": f"{score.macro_f1:.3f}",
        }
        if score.rare_f1 is not None:
            row["rare F1"] = f"{score.rare_f1:.3f}"
        if self.score_without_leaks:
            row["no leaks"] = f"{self.score_without_leaks.micro_f1:.3f}"
        return row | {
            "fit (s)": f"{self.fit_seconds:.2f}" if self.fit_seconds else "-",
            "texts/s": "-" if speed is None else f"{speed:,.{0 if speed >= 10 else 2}f}",
            "p": "-" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}",
        }


def as_keywords(setting: Setting) -> str:
    """A setting as it is passed in Python."""
    return ", ".join(f"{name}={value!r}" for name, value in setting.items())


def score_table(methods: Sequence[MethodResult]) -> TextTable:
    """One row for each method."""
    return TextTable([list(methods[0].cells()), *(list(m.cells().values()) for m in methods)])


def _rows(numbers: Sequence[int]) -> str:
    """The first few row numbers. The list itself may be cut short, so the rest is not counted."""
    more = " and more" * (len(numbers) > _ROWS_NAMED)
    return f"row{'s' * (len(numbers) != 1)} {listed(numbers[:_ROWS_NAMED])}{more}"
