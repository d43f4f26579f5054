"""A comparison in tables and sentences, for the terminal and the report alike."""

import textwrap
from collections.abc import Callable, Sequence

from rich.cells import cell_len

from fastncd.comparison.records import Findings, KCurves, MethodResult, Setting
from fastncd.neighbors.choose_k import GRID
from fastncd.neighbors.voting import TIE_BREAKS

Table = list[list[str]]

UPPER_BOUND_NOTE = (
    "The upper bound counts a tied vote as right if the true label is among the leaders, as the "
    "original paper did. It looks at the answer, so no classifier can use it."
)
_WIDTH = 100
_ITEMS_LISTED = 8


def as_keywords(setting: Setting) -> str:
    """A setting as it is passed in Python."""
    return ", ".join(f"{name}={value!r}" for name, value in setting.items())


def as_text(findings: Findings, spell: Callable[[Setting], str] = as_keywords) -> str:
    """The whole comparison as plain text. `spell` writes out a recommended setting."""
    parts = [design(findings), _aligned(score_table(findings)), _wrapped(verdict(findings))]
    if chosen := [method for method in findings.methods if method.setting]:
        lines = (f"  {method.name}: {spell(method.setting)}" for method in chosen)
        parts.append(
            "\n".join(["Settings chosen by cross-validation on the training rows:", *lines])
        )
    parts.append(_wrapped(data_notes(findings)))
    curves = {method.name: method.k_curves for method in findings.methods if method.k_curves}
    for name, curve in curves.items():
        parts.append(f"Accuracy of {name} against k:\n{_aligned(k_table(curve, GRID))}")
    if any(curve.upper_bound for curve in curves.values()):
        parts.append(_wrapped([UPPER_BOUND_NOTE]))
    if table := shots_table(findings):
        parts.append(f"{shots_caption(findings)}\n{_aligned(table)}")
    return "\n\n".join(parts)


def design(findings: Findings) -> str:
    """What was fitted on what."""
    classes = f"{len(findings.classes):,} classes"
    if findings.n_test is None:
        return f"{findings.folds}-fold cross-validation on {findings.n_train:,} rows; {classes}."
    tested = _count(findings.n_test, "test row")
    return f"Fitted on {findings.n_train:,} training rows and scored on {tested}; {classes}."


def score_table(findings: Findings) -> Table:
    """A header, then one row for each method."""

    def cells(method: MethodResult) -> dict[str, str]:
        score, speed, test = method.score, method.texts_per_second, method.winner_against
        row = {
            "method": method.name,
            "accuracy": f"{score.accuracy:.3f}",
            "95% interval": "{:.3f}-{:.3f}".format(*score.interval),
            "macro F1": f"{score.macro_f1:.3f}",
        }
        if score.rare_f1 is not None:
            row["rare F1"] = f"{score.rare_f1:.3f}"
        if method.score_without_leaks:
            row["no leaks"] = f"{method.score_without_leaks.accuracy:.3f}"
        return row | {
            "fit (s)": "-" if speed is None else f"{method.fit_seconds:.2f}",
            "texts/s": "-" if speed is None else f"{speed:,.{0 if speed >= 10 else 2}f}",
            "p": "-" if test is None else _p_value(test.p_value),
        }

    rows = [cells(method) for method in findings.methods]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def verdict(findings: Findings) -> list[str]:
    """Which method won, and how sure that is."""
    winner, *others = findings.methods
    close = [m.name for m in others if m.winner_against and not m.winner_against.shows_a_lead()]
    level = [m.name for m in others if m.score.accuracy == winner.score.accuracy]
    first = f"{winner.name} has the best accuracy"
    if level:
        first += f", level with {', '.join(level)}"
    if findings.lead_is_real:
        first += ", and its lead over every other method is real"
    elif unproven := [name for name in close if name not in level]:
        first += f", but its lead over {', '.join(unproven)} is not proven"
    lines = [f"{first}.", f"p is from McNemar's paired test against {winner.name}."]

    def mention(what: str, value: Callable[[MethodResult], float | None]) -> None:
        best = max(findings.methods, key=lambda method: value(method) or 0)
        if best is not winner:
            lines.append(f"{best.name} has the best {what}.")

    mention("macro F1", lambda method: method.score.macro_f1)
    if findings.rare_class is not None:
        lines.append(f"The rare class is {findings.rare_class!r:.60}.")
        mention("F1 on the rare class", lambda method: method.score.rare_f1)
    mention(
        "accuracy without the leaked rows",
        lambda method: (method.score_without_leaks or method.score).accuracy,
    )
    lines.append(
        f"Compression methods ran on {_count(findings.threads, 'thread')}, and baselines on one."
    )
    return lines + [f"Skipped {name}: {reason}" for name, reason in findings.skipped.items()]


def data_notes(findings: Findings) -> list[str]:
    """What the audit found, or that it found nothing."""
    audit, tested = findings.audit, findings.n_test is not None
    line = f"Duplicates: {_count(audit.train_duplicates, 'training row')}"
    if tested:
        line += f" and {_count(audit.test_duplicates, 'test row')}"
    elif audit.train_duplicates:
        line += "; equal texts share a fold"
    lines = [f"{line}."]

    sets = {"training": audit.conflicting_train_rows, "test": audit.conflicting_test_rows}
    where = "; ".join(f"{name} {_rows(rows)}" for name, rows in sets.items() if rows)
    conflicts = f"{_count(audit.conflicting_texts, 'text')} ({where})" if where else "none"
    lines.append(f"Conflicting labels: {conflicts}.")

    if tested:
        leaks = "none."
        if audit.leaked == findings.n_test:
            leaks = f"all {audit.leaked:,}, so these scores say nothing about new texts."
        elif audit.leaked:
            leaks = f"{audit.leaked:,} ({_rows(audit.leaked_rows)}). "
            leaks += 'The columns "no leaks" and "p" leave them out.'
        lines.append(f"Test rows that are also in the training set: {leaks}")
    if audit.unseen_labels:
        lines.append(f"Test labels that no training row has: {_listed(audit.unseen_labels)}.")
    if audit.small_classes:
        lines.append(f"Classes with fewer rows than folds: {_listed(audit.small_classes)}.")
    return lines


def k_table(curves: KCurves, ks: Sequence[int]) -> Table:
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


def shots_caption(findings: Findings) -> str:
    """The heading of `shots_table`."""
    draws = next(len(method.shots[0].accuracies) for method in findings.methods if method.shots)
    return f"Accuracy with few rows a class; mean (standard deviation) of {_count(draws, 'draw')}:"


def shots_table(findings: Findings) -> Table:
    """The few-shot scores; empty if there are none."""
    methods = [method for method in findings.methods if method.shots]
    if not methods:
        return []
    return [
        ["rows a class", *(str(point.shots) for point in methods[0].shots)],
        *([m.name, *(f"{point.mean:.3f} ({point.std:.3f})" for point in m.shots)] for m in methods),
    ]


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _rows(numbers: Sequence[int]) -> str:
    return f"row{'s' * (len(numbers) != 1)} {_listed(numbers)}"


def _listed(items: Sequence[object]) -> str:
    shown = ", ".join(f"{item!r:.60}" for item in items[:_ITEMS_LISTED])
    return shown + " and more" * (len(items) > _ITEMS_LISTED)


def _wrapped(lines: Sequence[str]) -> str:
    wrapper = textwrap.TextWrapper(_WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))


def _aligned(table: Table) -> str:
    """Columns that keep every digit in a narrow terminal or a pipe, where Rich would cut them."""
    first, *widths = (max(map(cell_len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([name + " " * (first - cell_len(name)), *map(str.rjust, cells, widths)])
        for name, *cells in table
    )
