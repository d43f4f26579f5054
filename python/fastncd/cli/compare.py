"""``fastncd compare``: score several methods on the user's data."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fastncd._base.atomic import atomic_path, check_output
from fastncd._base.extras import require
from fastncd.cli.flags import flag_of
from fastncd.cli.options import (
    Cleaning,
    Distance,
    Reading,
    Search,
    Vectors,
    Voting,
    show_notes,
)
from fastncd.cli.terminal import note, progress_bar, say, warn_if_slow
from fastncd.methods import METHODS_IN_WORDS


def command(
    voting: Voting,
    distance: Distance,
    search: Search,
    cleaning: Cleaning,
    reading: Reading,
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
            "[default: four compression methods and four baselines]",
        ),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="REPORT.html", help="Also write a self-contained web page.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
    folds: Annotated[
        int | None, Option(metavar="N", help="Folds of the cross-validation.  [default: 5]")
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
    for duplicates, conflicting labels and test rows that are also training rows.
    """
    from fastncd.comparison import compare
    from fastncd.comparison.summary import as_text

    if train == test == Path("-"):
        raise ValueError("standard input can stand for one file only")
    if folds is not None and test is not None:
        raise ValueError("--folds applies only without TEST")
    if draws is not None and shots is None:
        raise ValueError("--draws applies to --shots only")
    if report is not None:
        if report == Path("-"):
            raise ValueError("--report needs the name of a file")
        check_output(report, train, test, vectors, cleaning.misspellings)
        for module in "jinja2", "matplotlib":
            require(module, "report", "--report")
    options = voting.given() | distance.given() | search.given()
    options |= {name: n for name, n in (("folds", folds), ("draws", draws)) if n is not None}
    options |= {"shots": _counts(shots), "clean": cleaning.cleaner()}
    title, data, numbers = _read(train, test, reading, cross_validate=folds is not None)

    with progress_bar("Comparing") as update:
        result = compare(
            *data,
            methods=",".join(method) if method else None,
            tune=tune,
            upper_bound=upper_bound,
            vectors=vectors,
            row_numbers=numbers,
            progress=_by_stage(update, exact=search.search != "index"),
            **options,
        )
    # Neither a closed pipe nor a full disk may cost the other output too.
    try:
        say(result.to_json() if json else as_text(result, _as_flags))
    finally:
        if report is not None:
            page = result.to_html(f"Text classifiers on {title}")
            with atomic_path(report) as temporary:
                temporary.write_text(page, encoding="utf-8")
            note(f"Wrote {report}.")


def _counts(shots: str | None) -> list[int]:
    counts = (shots or "").replace(",", " ").split()
    if shots is not None and not (counts and all(n.isdecimal() and int(n) for n in counts)):
        raise ValueError(f"--shots takes whole numbers from 1, such as 5,10,50, not {shots!r}")
    return [int(count) for count in counts]


def _read(
    train: Path | None, test: Path | None, reading: Reading, cross_validate: bool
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
    test_rows, *scored = zip(*_scored_rows(test, reading, table.labels or ()), strict=True)
    return f"{title} and {test.absolute().name}", [*data, *scored], [*rows, *test_rows]


def _scored_rows(path: Path, reading: Reading, labels: Iterable[str]) -> list[tuple[int, str, str]]:
    """The row, text and label of each row that ``classify`` would count in its accuracy."""
    from fastncd.io.tables.table import class_finder

    class_of = class_finder(dict.fromkeys(labels))
    with reading.open(path) as reader:
        records = [record for record in reader if record.text]
    rows = [(r.row, r.text, class_of(r.label) or r.label) for r in records if r.label]
    if not rows:
        raise ValueError(f"{reader.name} has no row with both a text and a label")
    if unlabelled := len(records) - len(rows):
        reader.notes.append(f"{reader.name}: rows with no label, left out: {unlabelled:,}")
    show_notes(reader.notes)
    return rows


def _by_stage(update: Callable[..., None], exact: bool) -> Callable[[int, int, str], None]:
    """Name each stage where there is no bar, and say so early if an exact search will be slow."""
    from fastncd.comparison import STEPS_A_STAGE

    current, first = "", 0
    watch: Callable[..., None]

    def progress(done: int, total: int, stage: str) -> None:
        nonlocal current, first, watch
        if stage != current:
            current, first = stage, done
            advice = "--search index is far faster." if exact and stage in ("ncd", "lz77") else None
            watch = warn_if_slow(lambda *_: None, advice)
            if not sys.stderr.isatty():
                note(f"[{done // STEPS_A_STAGE + 1}/{total // STEPS_A_STAGE}] {stage}")
        update(done, total, stage)
        watch(done - first, STEPS_A_STAGE)

    return progress


def _as_flags(setting: dict[str, Any]) -> str:
    voting = vars(Voting())
    return " ".join(
        f"{flag_of(name)} {value}" if name in voting else f"--param {name}={value:g}"
        for name, value in setting.items()
    )
