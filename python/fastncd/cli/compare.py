"""``fastncd compare``: score several methods on the user's data."""

import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastncd.cli.flags import flag_of
from fastncd.cli.inputs import InputFlags, check_one_stdin
from fastncd.cli.options import (
    VECTORS,
    CleaningFlags,
    DistanceFlags,
    SearchFlags,
    VotingFlags,
    load_model,
)
from fastncd.cli.parsing import argument, option, switch
from fastncd.cli.reports import AS_JSON, REPORT_FILE, check_report, show_and_report
from fastncd.cli.terminal import note, progress_bar, say
from fastncd.methods import METHODS, METHODS_IN_WORDS

if TYPE_CHECKING:
    from fastncd.comparison import Comparison


def command(
    *,
    voting: VotingFlags,
    distance: DistanceFlags,
    search: SearchFlags,
    cleaning: CleaningFlags,
    reading: InputFlags,
    train: Path | None = argument(
        "[TRAIN]", "Labelled texts. Without it, the bundled sample is used.", default=None
    ),
    test: Path | None = argument(
        "[TEST]", "Labelled texts to score on, instead of folds of TRAIN.", default=None
    ),
    method: list[str] | None = option(
        "NAMES",
        f"Methods to compare, repeated or separated by commas: {METHODS_IN_WORDS}.  "
        "[default: default, which is four of fastncd's methods and five baselines]",
        "--method",
        "--methods",
    ),
    model: list[Path] | None = option(
        "FILE", "A saved model to score as it is on the last file. Repeatable."
    ),
    report: Path | None = REPORT_FILE,
    json: bool = AS_JSON,
    folds: int | None = option(
        "N", "Folds of the cross-validation.  [default: 5, or one hold-out of a large file]"
    ),
    tune: bool = switch("Tune each baseline on the training rows, over a small grid."),
    k_table: bool = switch("Print the accuracy of ncd and lz77 against k."),
    upper_bound: bool = switch("Add the paper's score, which peeks at the true label."),
    shots: str | None = option(
        "N,N", "Also train on only this many rows a class, such as 5,10,50."
    ),
    draws: int | None = option("N", "Random draws for --shots.  [default: 10]"),
    vectors: Path | None = VECTORS,
) -> None:
    """Find out which method wins on your data.

    Scores each method on TEST, or by stratified cross-validation on TRAIN, and checks the data
    for duplicates, conflicting labels and test rows that are also training rows. With --model, it
    also shows which predictions changed. Ctrl-C keeps the results so far.
    """
    from fastncd._base.pipelines import is_multilabel
    from fastncd.comparison import compare
    from fastncd.comparison.candidates import DEFAULT, MAJORITY, by_name, options_for
    from fastncd.scoring.confidence import check_classifier

    check_one_stdin(train, test)
    if model and test is None:
        if train is None:
            raise ValueError("--model needs a file of labelled texts to be scored on")
        train, test = None, train
    if folds is not None and test is not None:
        raise ValueError("--folds applies only without TEST or --model")
    if draws is not None and shots is None:
        raise ValueError("--draws applies to --shots only")
    check_report(report, train, test, vectors, cleaning.misspellings, *model or ())
    options = voting.given() | distance.given() | search.given()
    options |= {"vectors": vectors} if vectors else {}
    keywords: dict[str, Any] = options | {"folds": folds, "tune": tune, "upper_bound": upper_bound}
    keywords |= {"shots": _counts(shots), "clean": cleaning.cleaner()}
    keywords |= {} if draws is None else {"draws": draws}
    named = {} if model and not (train or method) else by_name(",".join(method) if method else None)
    saved = {}
    for path in model or ():
        check_classifier(fitted := load_model(path, distance.n_jobs, SearchFlags()).model)
        saved[str(path) + " (saved)" * (str(path) in (*METHODS, MAJORITY, DEFAULT))] = fitted
    several = any(map(is_multilabel, saved.values()))
    classes = [label for fitted in saved.values() for label in fitted.classes_.tolist()]
    title, data, numbers = _read(train, test, reading, folds is not None, classes, several)

    def show(result: "Comparison") -> None:
        best, fit = next((m for m in result.methods if m.name in METHODS), None), ""
        if best:
            given = {"method": best.name} | options_for(best.name, options)
            given |= best.setting | reading.given() | cleaning.given()
            path = _quoted(str(train or files("fastncd.sample") / "train.csv"))
            fit = f"fastncd fit {path} -o model.ncd {_as_arguments(given)}"
        text = result.to_json() if json else result.to_text(k_table, _as_arguments)
        show_and_report(text, report, lambda: result.to_html(f"Text classifiers on {title}", fit))
        if best:
            needs = " (saving it needs the skops extra)" if METHODS[best.name].baseline else ""
            say(f"\nTo fit {best.name}{needs}:\n  {fit}", stderr=json)

    results: list[Comparison] = []

    def announce(now: "Comparison") -> None:
        if now.hold_out and not results:
            note(f"{now.design()} --folds 5 runs every fold.")
        known = results[-1].predictions if results else [MAJORITY]
        results.append(now)
        new = next(method for method in now.methods if method.name not in known)
        name = new.name + " through the index" * ("search" in new.setting)
        note(f"[{len(results)}/{len(results) + len(now.unfinished)}] {name}: {new.in_words()}")

    try:
        with progress_bar("Comparing") as update:
            keywords |= {"row_numbers": numbers, "progress": update, "on_result": announce}
            results.append(compare(*data, methods=saved | named, **keywords))
    finally:
        if results:
            show(results[-1])


def _counts(shots: str | None) -> list[int]:
    counts = (shots or "").replace(",", " ").split()
    if shots is not None and not (counts and all(n.isdecimal() and int(n) for n in counts)):
        raise ValueError(f"--shots takes whole numbers from 1, such as 5,10,50, not {shots!r}")
    return [int(count) for count in counts]


def _read(
    train: Path | None,
    test: Path | None,
    reading: InputFlags,
    cross_validate: bool,
    classes: list[Any],
    several: bool,
) -> tuple[str, list[Any], list[int] | None]:
    """A name for the data, its texts and labels, and each row's number in its file.

    `classes` are those of the saved models, and `several` says if they give several labels a text.
    """
    if train is None and test is None:
        from fastncd.sample import DESCRIPTION, load_sample

        note(f"No file was given, so this runs on {DESCRIPTION}.")
        return DESCRIPTION, list(load_sample()[: 2 if cross_validate else 4]), None
    data: list[Any] = [[], []]
    rows: list[int] = []
    if train is not None:
        table = reading.training(train)
        data, rows = [table.texts, table.labels], table.rows
        several = isinstance(data[1][0], list)
        classes = [*classes, *(chain.from_iterable(data[1]) if several else data[1])]
    if test is not None:
        test_rows, *scored = reading.labelled(test, classes, several=several)
        data, rows = data + scored, rows + test_rows
    return " and ".join(path.absolute().name for path in (train, test) if path), data, rows


def _as_arguments(options: Mapping[str, Any]) -> str:
    """Options as they are typed in a shell."""
    words = []
    for name, given in options.items():
        flag, *parameter = flag_of(name).split()
        for value in given if isinstance(given, list) else [given]:
            if parameter:
                words += [flag, f"{name}={value:g}"]
            elif isinstance(value, bool):
                words += [flag] * value
            else:
                words += [flag, str(value)]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """A word as this platform's shell takes it. cmd.exe knows double quotes only."""
    if sys.platform != "win32":
        return shlex.quote(word)
    # The added space makes list2cmdline quote the word, which hides "|" and "&" from cmd.exe too.
    plain = re.fullmatch(r"[\w.:/\\=-]+", word)
    return word if plain else '"' + subprocess.list2cmdline([f" {word}"])[2:]
