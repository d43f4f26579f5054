"""``fastncd audit``: find wrong labels, duplicates and leaks."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastncd.cli.inputs import TRAIN, InputFlags, show_notes
from fastncd.cli.options import JOBS
from fastncd.cli.output import OutputFlags
from fastncd.cli.parsing import argument, option
from fastncd.cli.terminal import note, progress_bar
from fastncd.reporting.wording import counted

if TYPE_CHECKING:
    from fastncd.auditing import Finding

_SCHEMA = {
    "file": "text",
    "row": "int",
    "kind": "text",
    "score": "float",
    "label": "text",
    "suggestion": "text",
    "other_row": "int",
    "text": "text",
}


def command(
    *,
    destination: OutputFlags,
    reading: InputFlags,
    train: Path = TRAIN,
    test: Path | None = argument(
        "[TEST]", "Texts that should not be in TRAIN, labelled or not.", default=None
    ),
    method: str = option(
        "NAME", "The method that judges the labels, as in fit.", default="mixture"
    ),
    random_state: int = option("N", "Seed of the folds.", "--seed", default=0),
    n_jobs: int | None = JOBS,
) -> None:
    """List wrong labels, repeated rows and leaked test rows.

    The output has the columns file, row, kind, score, label, suggestion, other_row and text. The
    kinds are mislabelled, duplicate and leak, and each is sorted with the likeliest first.
    """
    from fastncd.auditing import MAX_ROWS, audit

    destination.check(train, test)
    table = reading.read(train)
    if not table.texts:
        raise ValueError(f"{train} has no row with a text")
    if table.labels is None:
        note(f"Note: {train} has no labels to check. --label-column names a column of labels.")
    labels = table.labels or []
    several = any(isinstance(label, list) for label in labels[:1])
    rows, test_texts, test_labels = {"train": table.rows}, None, None
    if test is not None:
        classes = chain.from_iterable(labels) if several else labels
        rows["test"], test_texts, test_labels = reading.labelled(
            test, classes, several=several, unlabelled=True, max_rows=MAX_ROWS
        )

    with progress_bar("Auditing") as update:
        result = audit(
            table.texts,
            table.labels,
            test_texts,
            test_labels,
            method=method,
            random_state=random_state,
            n_jobs=-1 if n_jobs is None else n_jobs,
            progress=update,
        )
    schema = _SCHEMA | dict.fromkeys(("label", "suggestion"), "labels" if several else "text")
    cells = [_cells(finding, rows) for finding in result]
    destination.write_table(schema, [[row[name] for row in cells] for name in schema])
    show_notes(result.notes)
    lines = [f"Duplicates: {_counts(result.duplicates)}"]
    if labels and not several:
        lines.insert(0, f"Likely wrong labels: {len(result.mislabelled):,}.")
    if test is not None:
        lines.append(f"Test rows that are in the training set: {_counts(result.leaks)}")
    destination.summarize(f"Listed {counted(len(result), 'finding')}", lines)


def _cells(finding: "Finding", rows: dict[str, list[int]]) -> dict[str, Any]:
    """A finding, with its positions turned into the rows of the files."""
    other, other_file = finding.other_position, "train" if finding.kind == "leak" else finding.file
    return vars(finding) | {
        "row": rows[finding.file][finding.position],
        "other_row": None if other is None else rows[other_file][other],
    }


def _counts(findings: list["Finding"]) -> str:
    equal = sum(finding.score == 1 for finding in findings)
    return f"{equal:,}. Near-copies: {len(findings) - equal:,}."
