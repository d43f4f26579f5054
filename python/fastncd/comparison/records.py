"""The parts of a comparison's result. Each becomes a JSON object with the same field names."""

from dataclasses import dataclass
from typing import Any

Label = str | int | bool
Setting = dict[str, Any]


@dataclass(frozen=True)
class Audit:
    """What is amiss in the data. Lists of rows stop at 100.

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
    conflicting_train_rows: list[int]
    conflicting_test_rows: list[int]
    leaked: int
    leaked_rows: list[int]
    unseen_labels: list[Label]
    small_classes: list[Label]


@dataclass(frozen=True)
class Score:
    """Accuracy with its 95% Wilson interval, macro F1 and, for two classes, the rarer one's F1."""

    accuracy: float
    interval: tuple[float, float]
    macro_f1: float
    rare_f1: float | None


@dataclass(frozen=True)
class PairedTest:
    """McNemar's exact test of one method against another, on the rows where only one is right."""

    wins: int
    losses: int
    p_value: float

    def shows_a_lead(self, level: float = 0.05) -> bool:
        """Whether the first method is better, beyond chance."""
        return self.wins > self.losses and self.p_value < level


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
    accuracy: dict[str, dict[str, list[float]]]
    tied: dict[str, list[float]]
    upper_bound: list[float] | None


@dataclass(frozen=True)
class ShotScore:
    """A method's accuracy with up to `shots` training rows a class: in each draw, and overall."""

    shots: int
    accuracies: list[float]
    mean: float
    std: float


@dataclass(frozen=True)
class Confusion:
    """How many rows of one class got one prediction."""

    label: Label
    prediction: Label
    count: int


@dataclass(frozen=True)
class Mistake:
    """A row that a method got wrong, with the start of its text."""

    row: int
    text: str
    label: Label
    prediction: Label


@dataclass(frozen=True)
class MethodResult:
    """Everything measured about one method.

    Attributes
    ----------
    name : str
    score : Score
    score_without_leaks : Score or None
        On the test rows that are not in the training set, if only some are.
    fit_seconds : float
        For one fit, with any choice of setting.
    texts_per_second : float or None
        Of prediction. None for the majority class.
    winner_against : PairedTest or None
        The winner against this method, without leaked rows. None for the winner.
    setting : dict
        The parameters chosen on the training rows; empty if none were.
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


@dataclass(frozen=True)
class Findings:
    """The data of a `Comparison`, which documents the fields."""

    methods: list[MethodResult]
    winner: str
    lead_is_real: bool
    skipped: dict[str, str]
    n_train: int
    n_test: int | None
    folds: int | None
    classes: list[Label]
    rare_class: Label | None
    audit: Audit
    threads: int
    seed: int
