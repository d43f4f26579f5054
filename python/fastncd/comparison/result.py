"""What `compare` returns, and how it reads in a terminal, a notebook and a report."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from fastncd._base.arrays import Ints
from fastncd._base.extras import require
from fastncd.comparison.records import (
    Change,
    DataChecks,
    MethodResult,
    Setting,
    as_keywords,
    score_table,
)
from fastncd.neighbors.choose_k import GRID
from fastncd.reporting import browser, terminal
from fastncd.reporting.elements import Chart, Collapsible, Element, Heading, Line, TextTable
from fastncd.reporting.result import Result
from fastncd.reporting.wording import counted, excerpt
from fastncd.scoring.confusions import Label, name_of, show_confusions, show_mistakes

_SAMPLE = 10


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """The result of `compare`. ``print`` gives its tables; ``result[name]`` is one method's part.

    Attributes
    ----------
    methods : list of MethodResult
        Best first, by accuracy or micro F1, and then macro F1. One of them is ``"majority"``.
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
    changed_between : tuple of str, or None
        The first model that was scored as it is, and the best other such model, or else method.
    changes : list of Change
        Every row on which those two differ.
    threads : int
        The threads that the compression methods used. A baseline uses one.
    seed : int
    predictions : dict
        Each method's labels for the scored rows: an array or, if several, in the form given.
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
    changed_between: tuple[str, str] | None
    changes: list[Change]
    threads: int
    seed: int
    predictions: dict[str, Any] = field(compare=False)
    scored: Ints = field(compare=False)

    def __getitem__(self, name: str) -> MethodResult:
        return {method.name: method for method in self.methods}[name]

    def __repr__(self) -> str:
        best = self.methods[0]
        return (
            f"<Comparison of {counted(len(self.methods), 'method')} on "
            f"{counted(len(self.scored), 'row')}: {best.name} has the best {best.measure}, "
            f"{best.score.micro_f1:.3f}>"
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything but `predictions` and `scored`, as plain values."""
        values = asdict(replace(self, predictions={}), dict_factory=_without_unasked)
        del values["predictions"], values["scored"]
        return values

    def to_json(self) -> str:
        """`to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_text(self, k_table: bool = False, spell: Callable[[Setting], str] = as_keywords) -> str:
        """What ``print`` gives. `k_table` adds accuracy against k, and `spell` writes a setting."""
        return terminal.plain_text(self._elements(k_table, spell))

    def to_html(self, title: str = "Comparison of text classifiers", command: str = "") -> str:
        """One self-contained page, to be saved as UTF-8. Needs the ``report`` extra.

        `command` is shown as the way to fit the winner.
        """
        require("matplotlib", "report", "The HTML report")
        from fastncd.comparison.plots import draw_k_curves, draw_shots, draw_speeds

        elements = [*self._scores(as_keywords)]
        elements += [Heading("To fit the best method"), Line(command, "code")] * bool(command)
        elements += Heading("Score against speed"), Chart(partial(draw_speeds, self.methods), 3.2)
        if shots := list(self._few_shots()):
            elements += *shots, Chart(partial(draw_shots, self.methods), 3.2)
        elements.append(Heading("Each method in detail"))
        for place, method in enumerate(m for m in self.methods if m.texts_per_second):
            sample = show_mistakes(method.mistakes) if method.mistakes else Line("It made none.")
            parts = [sample, *show_confusions(method.confusions), *_k_table(method)]
            if curves := method.k_curves:
                parts.append(
                    Chart(partial(draw_k_curves, curves, method.setting["n_neighbors"]), 3)
                )
            elements.append(Collapsible(method.name, parts, open=place == 0))
        return browser.page(title, elements)

    def _elements(
        self, k_table: bool = False, spell: Callable[[Setting], str] = as_keywords
    ) -> Iterator[Element]:
        yield from self._scores(spell)
        for method in self.methods:
            asked = k_table or (method.k_curves and method.k_curves.upper_bound)
            if asked or method.name == self.winner:
                yield from _k_table(method)
        yield from self._few_shots()

    def _scores(self, spell: Callable[[Setting], str]) -> Iterator[Element]:
        yield Line(self.design(), "quiet")
        yield score_table(self.methods)
        verdict, *remarks = self._verdict()
        yield Line(verdict, "verdict")
        yield from (Line(remark, "quiet") for remark in remarks)
        if chosen := [method for method in self.methods if method.setting]:
            yield Heading("Settings chosen on the training rows")
            yield from (
                Line(f"{method.name}: {spell(method.setting)}", "code") for method in chosen
            )
        yield Heading("The data")
        yield from map(Line, [*self.audit.in_words()] or ["The checks found no fault."])
        if self.methods[0].score_without_leaks:
            yield Line('The columns "no leaks" and "p" leave out training texts and near-copies.')
        elif self.audit.leaked or self.audit.nearly_leaked:
            yield Line("That is every test row, so these scores say nothing about new texts.")
        if self.changed_between:
            yield from self._changes(*self.changed_between)

    def design(self) -> str:
        """What was fitted on what."""
        classes, train = counted(len(self.classes), "class"), counted(self.n_train, "row")
        if self.folds:
            return f"{self.folds}-fold cross-validation on {train}; {classes}."
        if self.hold_out:
            return (
                f"Fitted on {train} and scored on a stratified hold-out of {self.n_test:,}; "
                f"{classes}. The data is large, so this replaces cross-validation."
            )
        fitted = f"Fitted on {train} and scored" if self.n_train else "Scored"
        return f"{fitted} on {counted(len(self.scored), 'test row')}; {classes}."

    def _verdict(self) -> Iterator[str]:
        """Which method won and how sure that is, and then remarks on the table."""
        winner, *others = self.methods
        level = [m.name for m in others if m.score.micro_f1 == winner.score.micro_f1]
        close = [m.name for m in others if m.winner_against and not m.winner_against.shows_a_lead()]
        first = f"{winner.name} has the best {winner.measure}"
        first += f", level with {', '.join(level)}" * bool(level)
        if self.lead_is_real:
            first += ", and its lead over every other method is real"
        elif unproven := [name for name in close if name not in level]:
            first += f", but its lead over {', '.join(unproven)} is not proven"
        yield f"{first}."
        if self.unfinished:
            yield f"These methods had not finished: {', '.join(self.unfinished)}."
        for column in "macro F1", "rare F1", "no leaks":
            cells = {method.name: method.cells().get(column, "") for method in self.methods}
            if (best := max(cells, key=cells.__getitem__)) != winner.name:
                yield f'{best} is the best in the column "{column}".'
        if self.rare_class is not None:
            yield f"The rare class is {self.rare_class!r:.60}."
        if indexed := " and ".join(m.name for m in self.methods if "search" in m.setting):
            yield f"Exact search would be slow, so {indexed} used the index, which may miss some."
        threads = counted(self.threads, "thread")
        yield f"p is a paired test against {winner.name}. Baselines use 1 thread, others {threads}."
        yield from (f"Skipped {name}: {reason}" for name, reason in self.skipped.items())

    def _changes(self, before: str, after: str) -> Iterator[Element]:
        broken = [change for change in self.changes if change.before == change.label]
        fixed = [change for change in self.changes if change.after == change.label]
        yield Heading(f"From {before} to {after}")
        yield Line(
            f"{counted(len(self.changes), 'prediction')} changed: {len(fixed):,} became right, and "
            f"{len(broken):,} became wrong."
        )
        if shown := broken[:_SAMPLE] + fixed[:_SAMPLE] or self.changes[:_SAMPLE]:
            rows = (
                (c.row, *map(name_of, (c.label, c.before, c.after)), excerpt(c.text, 60))
                for c in shown
            )
            yield TextTable([("row", "label", before, after, "text"), *rows], "><<<<")

    def _few_shots(self) -> Iterator[Element]:
        if methods := [method for method in self.methods if method.shots]:
            draws = counted(len(methods[0].shots[0].accuracies), "draw")
            rows = ([m.name, *(f"{p.mean:.3f} ({p.std:.3f})" for p in m.shots)] for m in methods)
            yield Heading(f"Accuracy with few rows a class: mean (standard deviation) of {draws}")
            yield TextTable([["rows a class", *(p.shots for p in methods[0].shots)], *rows])


def _k_table(method: MethodResult) -> Iterator[Element]:
    if curves := method.k_curves:
        series = curves.series() | {"uniform, share tied": curves.tied["uniform"]}
        shown = [position for position, k in enumerate(curves.k) if k in GRID]
        rows = ([name, *(f"{row[at]:.3f}" for at in shown)] for name, row in series.items())
        yield Heading(f"Accuracy of {method.name} against k")
        yield TextTable([["k", *(curves.k[at] for at in shown)], *rows])
        yield Line("This is measured on the scored rows, so its best cell is optimistic.", "quiet")
        if curves.upper_bound:
            yield Line("The upper bound gives a tie to the true label: no classifier can use it.")


def _without_unasked(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in items if key != "upper_bound" or value is not None}
