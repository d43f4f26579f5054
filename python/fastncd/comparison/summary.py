"""A comparison in tables and sentences, for the terminal and the report alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from fastncd._base.display import Cells, aligned, counted, listed, wrapped
from fastncd.comparison.records import KCurves, MethodResult, Setting, as_keywords
from fastncd.neighbors.choose_k import GRID
from fastncd.neighbors.voting import TIE_BREAKS

if TYPE_CHECKING:
    from fastncd.comparison.result import Comparison

UPPER_BOUND_NOTE = (
    "The upper bound counts a tied vote as right if the true label is among the leaders, as the "
    "original paper did. It looks at the answer, so no classifier can use it."
)
_ROWS_LISTED = 8


def as_text(result: Comparison, spell: Callable[[Setting], str] = as_keywords) -> str:
    """The whole comparison as plain text. `spell` writes out a recommended setting."""
    parts = [wrapped(design(result)), aligned(score_table(result)), wrapped(verdict(result))]
    if chosen := [method for method in result.methods if method.setting]:
        lines = (f"  {method.name}: {spell(method.setting)}" for method in chosen)
        parts.append("\n".join(["Settings chosen on the training rows:", *lines]))
    parts.append(wrapped(data_notes(result)))
    curves = {method.name: method.k_curves for method in result.methods if method.k_curves}
    for name, curve in curves.items():
        parts.append(f"Accuracy of {name} against k:\n{aligned(k_table(curve, GRID))}")
    if any(curve.upper_bound for curve in curves.values()):
        parts.append(wrapped([UPPER_BOUND_NOTE]))
    if table := shots_table(result):
        parts.append(f"{shots_caption(result)}\n{aligned(table)}")
    return "\n\n".join(parts)


def design(result: Comparison) -> list[str]:
    """What was fitted on what, and what was done to bound the time on large data."""
    classes, train = counted(len(result.classes), "class"), f"{result.n_train:,}"
    if result.n_test is None:
        lines = [f"{result.folds}-fold cross-validation on {train} rows; {classes}."]
    elif result.hold_out:
        lines = [
            f"Fitted on {train} rows and scored on a stratified hold-out of {result.n_test:,}; "
            f"{classes}. The data is large, so this replaces cross-validation."
        ]
    else:
        tested = counted(result.n_test, "test row")
        lines = [f"Fitted on {train} training rows and scored on {tested}; {classes}."]
    if indexed := [method.name for method in result.methods if "search" in method.setting]:
        lines.append(
            f"An exact search would be slow, so {' and '.join(indexed)} used the index, which may "
            "miss a neighbour."
        )
    return lines


def score_table(result: Comparison) -> Cells:
    """A header, then one row for each method."""
    rows = [method.cells() for method in result.methods]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def verdict(result: Comparison) -> list[str]:
    """Which method won, and how sure that is."""
    winner, *others = result.methods
    close = [m.name for m in others if m.winner_against and not m.winner_against.shows_a_lead()]
    level = [m.name for m in others if m.score.accuracy == winner.score.accuracy]
    first = f"{winner.name} has the best accuracy"
    if level:
        first += f", level with {', '.join(level)}"
    if result.lead_is_real:
        first += ", and its lead over every other method is real"
    elif unproven := [name for name in close if name not in level]:
        first += f", but its lead over {', '.join(unproven)} is not proven"
    lines = [f"{first}.", f"p is from McNemar's paired test against {winner.name}."]

    def mention(what: str, value: Callable[[MethodResult], float | None]) -> None:
        best = max(result.methods, key=lambda method: value(method) or 0)
        if best is not winner:
            lines.append(f"{best.name} has the best {what}.")

    mention("macro F1", lambda method: method.score.macro_f1)
    if result.rare_class is not None:
        lines.append(f"The rare class is {result.rare_class!r:.60}.")
        mention("F1 on the rare class", lambda method: method.score.rare_f1)
    mention(
        "accuracy without the leaked rows",
        lambda method: (method.score_without_leaks or method.score).accuracy,
    )
    lines.append(
        f"Compression methods ran on {counted(result.threads, 'thread')}, and baselines on one."
    )
    if result.unfinished:
        lines.insert(1, f"These methods had not finished: {', '.join(result.unfinished)}.")
    return lines + [f"Skipped {name}: {reason}" for name, reason in result.skipped.items()]


def data_notes(result: Comparison) -> list[str]:
    """What the checks on the data found, or that they found nothing."""
    audit, tested = result.audit, result.n_test is not None and not result.hold_out
    line = "Duplicates, ignoring case, spacing and punctuation: "
    line += counted(audit.train_duplicates, "training row")
    if tested:
        line += f" and {counted(audit.test_duplicates, 'test row')}"
    elif audit.train_duplicates:
        line += "; a text and its duplicates are held out together"
    lines = [f"{line}."]

    sets = {"training": audit.conflicting_train_rows, "test": audit.conflicting_test_rows}
    where = "; ".join(f"{name} {_rows(rows)}" for name, rows in sets.items() if rows)
    conflicts = f"{counted(audit.conflicting_texts, 'text')} ({where})" if where else "none"
    lines.append(f"Conflicting labels: {conflicts}.")

    if tested:
        leaks = "none."
        if audit.leaked == result.n_test:
            leaks = f"all {audit.leaked:,}, so these scores say nothing about new texts."
        elif audit.leaked:
            leaks = f"{audit.leaked:,} ({_rows(audit.leaked_rows)}). "
            leaks += 'The columns "no leaks" and "p" leave them out.'
        lines.append(f"Test rows that are also in the training set: {leaks}")
    if audit.unseen_labels:
        lines.append(f"Test labels that no training row has: {listed(audit.unseen_labels)}.")
    if audit.small_classes:
        lines.append(f"Classes with fewer rows than folds: {listed(audit.small_classes)}.")
    return lines


def k_table(curves: KCurves, ks: Sequence[int]) -> Cells:
    """Accuracy under each weighting and tie rule, at those of `ks` that were measured."""
    series = {
        "linear weights": curves.accuracy["linear"]["decrement"],
        "distance weights": curves.accuracy["distance"]["decrement"],
        **{f"uniform, ties: {rule}": curves.accuracy["uniform"][rule] for rule in TIE_BREAKS},
        "uniform, share tied": curves.tied["uniform"],
    }
    if curves.upper_bound:
        series["uniform, upper bound"] = curves.upper_bound
    shown = [position for position, k in enumerate(curves.k) if k in ks]
    return [
        ["k", *(str(curves.k[position]) for position in shown)],
        *([name, *(f"{row[position]:.3f}" for position in shown)] for name, row in series.items()),
    ]


def shots_caption(result: Comparison) -> str:
    """The heading of `shots_table`."""
    draws = next(len(method.shots[0].accuracies) for method in result.methods if method.shots)
    return f"Accuracy with few rows a class; mean (standard deviation) of {counted(draws, 'draw')}:"


def shots_table(result: Comparison) -> Cells:
    """The few-shot scores; empty if there are none."""
    methods = [method for method in result.methods if method.shots]
    if not methods:
        return []
    return [
        ["rows a class", *(str(point.shots) for point in methods[0].shots)],
        *([m.name, *(f"{point.mean:.3f} ({point.std:.3f})" for point in m.shots)] for m in methods),
    ]


def _rows(numbers: Sequence[int]) -> str:
    """The first few row numbers. The list itself may be cut short, so the rest is not counted."""
    more = " and more" * (len(numbers) > _ROWS_LISTED)
    return f"row{'s' * (len(numbers) != 1)} {listed(numbers[:_ROWS_LISTED])}{more}"
