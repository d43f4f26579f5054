"""``fastncd compare``: score several methods on the user's data."""

import shlex
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastncd._base.display import wrapped
from fastncd.cli.flags import flag_of
from fastncd.cli.inputs import InputFlags, check_one_stdin
from fastncd.cli.options import CleaningFlags, DistanceFlags, SearchFlags, Vectors, VotingFlags
from fastncd.cli.parsing import Argument, Option
from fastncd.cli.reports import AsJson, ReportFile, check_report, show_and_report
from fastncd.cli.terminal import note, progress_bar, say
from fastncd.methods import METHODS_IN_WORDS, find_method

if TYPE_CHECKING:
    from fastncd.comparison import Comparison


def command(
    voting: VotingFlags,
    distance: DistanceFlags,
    search: SearchFlags,
    cleaning: CleaningFlags,
    reading: InputFlags,
    train: Annotated[
        Path | None,
        Argument(metavar="[TRAIN]", help="Labelled texts. Without it, the bundled sample is used."),
    ] = None,
    test: Annotated[
        Path | None,
        Argument(metavar="[TEST]", help="Labelled texts to score on, instead of folds of TRAIN."),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "--methods",
            metavar="NAMES",
            help=f"Methods to compare, repeated or separated by commas: {METHODS_IN_WORDS}.  "
            "[default: four compression methods and five baselines]",
        ),
    ] = None,
    report: ReportFile = None,
    json: AsJson = False,
    folds: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Folds of the cross-validation.  [default: 5, or one hold-out of a large file]",
        ),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Tune each baseline on the training rows, over a small grid.")
    ] = False,
    upper_bound: Annotated[
        bool,
        Option("--upper-bound", help="Add the paper's score, which peeks at the true label."),
    ] = False,
    shots: Annotated[
        str | None,
        Option(metavar="N,N", help="Also train on only this many rows a class, such as 5,10,50."),
    ] = None,
    draws: Annotated[
        int | None, Option(metavar="N", help="Random draws for --shots.  [default: 10]")
    ] = None,
    vectors: Vectors = None,
) -> None:
    """Find out which method wins on your data.

    Scores each method on TEST, or by stratified cross-validation on TRAIN, and checks the data
    for duplicates, conflicting labels and test rows that are also training rows. Ctrl-C keeps the
    results so far.
    """
    from fastncd.comparison import compare
    from fastncd.comparison.summary import as_text

    check_one_stdin(train, test)
    if folds is not None and test is not None:
        raise ValueError("--folds applies only without TEST")
    if draws is not None and shots is None:
        raise ValueError("--draws applies to --shots only")
    check_report(report, train, test, vectors, cleaning.misspellings)
    options = voting.given() | distance.given() | search.given()
    options |= {"vectors": vectors} if vectors else {}
    keywords: dict[str, Any] = {
        "methods": ",".join(method) if method else None,
        "folds": folds,
        "tune": tune,
        "upper_bound": upper_bound,
        "shots": _counts(shots),
        "clean": cleaning.cleaner(),
        **({} if draws is None else {"draws": draws}),
        **options,
    }
    title, data, numbers = _read(train, test, reading, cross_validate=folds is not None)

    def show(result: "Comparison") -> None:
        best, fit = _fit_command(result, train, options, reading.given() | cleaning.given())
        text = result.to_json() if json else as_text(result, _as_arguments)
        show_and_report(text, report, lambda: result.to_html(f"Text classifiers on {title}", fit))
        needs = " (saving it needs the skops extra)" if find_method(best).baseline else ""
        say(f"\nTo fit {best}{needs}:\n  {fit}", stderr=json)

    results: list[Comparison] = []

    def on_result(result: "Comparison") -> None:
        results.append(result)
        _announce(results)

    try:
        with progress_bar("Comparing") as update:
            keywords |= {"row_numbers": numbers, "progress": update, "on_result": on_result}
            results.append(compare(*data, **keywords))
    finally:
        if results:
            show(results[-1])


def _counts(shots: str | None) -> list[int]:
    counts = (shots or "").replace(",", " ").split()
    if shots is not None and not (counts and all(n.isdecimal() and int(n) for n in counts)):
        raise ValueError(f"--shots takes whole numbers from 1, such as 5,10,50, not {shots!r}")
    return [int(count) for count in counts]


def _read(
    train: Path | None, test: Path | None, reading: InputFlags, cross_validate: bool
) -> tuple[str, list[Any], list[int] | None]:
    """A name for the data, its texts and labels, and each row's number in its file."""
    if train is None:
        from fastncd.sample import DESCRIPTION, load_sample

        note(f"No file was given, so this runs on {DESCRIPTION}.")
        return DESCRIPTION, list(load_sample()[: 2 if cross_validate else 4]), None
    table = reading.training(train)
    title, data, rows = train.absolute().name, [table.texts, table.labels], table.rows
    if test is None:
        return title, data, rows
    test_rows, *scored = reading.labelled(test, table.labels or ())
    return f"{title} and {test.absolute().name}", [*data, *scored], [*rows, *test_rows]


def _announce(results: list["Comparison"]) -> None:
    """Print the score of the method that has just finished, after a note on any hold-out."""
    from fastncd.comparison.candidates import MAJORITY
    from fastncd.comparison.summary import design

    *_, before, now = None, *results
    if before is None and now.hold_out:
        note(wrapped([f"{design(now)[0]} --folds 5 runs every fold."]))
    known = {MAJORITY, *(before.predictions if before else ())}
    method = next(method for method in now.methods if method.name not in known)
    name = method.name + " through the index" * ("search" in method.setting)
    note(f"[{len(results)}/{len(results) + len(now.unfinished)}] {name}: {method.in_words()}")


def _fit_command(
    result: "Comparison", train: Path | None, options: dict[str, Any], common: dict[str, Any]
) -> tuple[str, str]:
    """The best method that can be fitted, and the command that fits it as it was scored."""
    from fastncd.comparison.candidates import MAJORITY, options_for

    best = next(method for method in result.methods if method.name != MAJORITY)
    path = shlex.quote(str(train or files("fastncd.sample") / "train.csv"))
    given = {"method": best.name} | options_for(best.name, options) | best.setting | common
    return best.name, f"fastncd fit {path} -o model.ncd {_as_arguments(given)}"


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
    return shlex.join(words)
