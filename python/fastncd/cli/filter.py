"""``fastncd filter``: keep the records of a class, those like some examples, or the unique ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fastncd.cli.flags import flag_of
from fastncd.cli.inputs import INPUTS, InputFlags, show_notes
from fastncd.cli.options import Lz77Flags, SearchFlags, load_model
from fastncd.cli.output import SCHEDULER, SKIP_BAD_ROWS, OutputFlags, skipped_rows
from fastncd.cli.parsing import FlagGroup, option, switch
from fastncd.cli.terminal import progress_bar

if TYPE_CHECKING:
    from fastncd.batch.layout import Layout
    from fastncd.batch.task import Summary
    from fastncd.io.tables import Reader


@dataclass(frozen=True)
class RecordFlags(OutputFlags):
    """Where the records go."""

    format: str | None = option(
        "NAME", "csv, tsv, jsonl or parquet.  [default: by extension, or the input's]"
    )


@dataclass(frozen=True)
class ClassFlags(FlagGroup):
    """Keep the records of a class."""

    model: Path | None = option("MODEL", "A file that fit wrote.")
    classes: list[str] | None = option(
        "NAME", "The class to keep. Repeat it to keep several.", "--class"
    )
    min_confidence: float | None = option(
        "P",
        "Keep a record if the class has a probability of P or more.  "
        "[default: if the class is predicted]",
    )


@dataclass(frozen=True)
class LikeFlags(FlagGroup):
    """Keep the records that are nearest to some examples, by mean distance."""

    like: Path | None = option("TARGET", "The examples.")
    count: int | None = option("N", "Records to keep.", "-n", min=1)


@dataclass(frozen=True)
class UniqueFlags(FlagGroup):
    """Keep the first of each set of copies."""

    unique: bool = switch("Drop a record whose text, apart from white space, came before.")
    similarity: float | None = option(
        "S", "Also drop near-copies from this similarity up, such as 0.8."
    )
    dropped: Path | None = option(
        "FILE", "Write each dropped record beside the text that was kept."
    )


def command(
    *,
    sources: list[Path] = INPUTS,
    output: RecordFlags,
    by_class: ClassFlags,
    near: LikeFlags,
    copies: UniqueFlags,
    reading: InputFlags,
    distance: Lz77Flags,
    skip_bad_rows: bool = SKIP_BAD_ROWS,
    scheduler: str | None = SCHEDULER,
) -> None:
    """Copy the records of INPUT that pass a test.

    The test is one of --model, --like and --unique. Records stay whole, unchanged and in order.
    INPUT may be larger than memory. With --model or --like, the same command resumes a run that
    was interrupted.
    """
    from fastncd.batch.layout import record_layout

    _check_options(by_class, near, copies, distance, scheduler)
    inputs = (*sources, by_class.model, near.like)
    output.check_path(*inputs)
    if copies.dropped:
        OutputFlags(copies.dropped).check(*inputs)
        if copies.dropped.resolve() == output.output.resolve():
            raise ValueError("--dropped and --output name the same file")
    with reading.open(sources, labels=False, verbatim=True, skip_bad_rows=skip_bad_rows) as opened:
        reader, layout = record_layout(opened, output.output, output.format)
        if by_class.model:
            summary, details = _of_class(reader, layout, output, by_class, distance, scheduler)
        elif near.like:
            summary, details = _like(reader, layout, output, near, distance, scheduler, reading)
        else:
            summary, details = _unique(reader, layout, output, copies)
    if summary.empty:
        details.append(
            f"Rows with no text, {'kept' if copies.unique else 'left out'}: {summary.empty:,}."
        )
    output.summarize(
        f"Kept {summary.kept:,} of {summary.rows:,} rows", details + skipped_rows(summary)
    )


def _check_options(
    by_class: ClassFlags,
    near: LikeFlags,
    copies: UniqueFlags,
    distance: Lz77Flags,
    scheduler: str | None,
) -> None:
    """Refuse anything but one test with the options that it takes."""
    tests = {"model": by_class.given(), "like": near.given(), "unique": copies.given()}
    if len(chosen := [test for test, given in tests.items() if given.get(test)]) != 1:
        raise ValueError("filter takes exactly one of --model, --like and --unique")
    tests["like"] |= FlagGroup.given(distance)
    for test, given in tests.items():
        if test not in chosen and (stray := sorted(given.keys() - {test, "n_jobs"})):
            raise ValueError(f"{flag_of(stray[0])} applies only to {flag_of(test)}")
    if by_class.model and not by_class.classes:
        raise ValueError("--model needs --class NAME, the class to keep")
    if near.like and not near.count:
        raise ValueError("--like needs -n N, the number of records to keep")
    if copies.unique and scheduler:
        raise ValueError("--unique runs in this process, so it takes no --scheduler")
    if copies.similarity is not None and not 0 < copies.similarity <= 1:
        raise ValueError(f"--similarity is above 0 and at most 1, not {copies.similarity:g}")


def _of_class(
    reader: "Reader",
    layout: "Layout",
    output: OutputFlags,
    flags: ClassFlags,
    distance: Lz77Flags,
    scheduler: str | None,
) -> tuple["Summary", list[str]]:
    from fastncd.batch.filtering import ClassTask
    from fastncd.batch.job import Job

    assert flags.model
    saved = load_model(flags.model, distance.n_jobs, SearchFlags())
    task = ClassTask(saved.model, flags.classes or (), flags.min_confidence)
    job = Job(task, layout, read_ahead=distance.n_jobs != 1, by_shard=True)
    task_id = f"{saved.fingerprint} {flags.classes} {flags.min_confidence}"
    return output.run(job, reader, task_id, "Filtering", scheduler=scheduler), []


def _like(
    reader: "Reader",
    layout: "Layout",
    output: OutputFlags,
    flags: LikeFlags,
    distance: Lz77Flags,
    scheduler: str | None,
    reading: InputFlags,
) -> tuple["Summary", list[str]]:
    from fastncd.batch.job import Job, digest_texts
    from fastncd.batch.layout import Layout
    from fastncd.batch.nearest import MAX_EXAMPLES, MAX_KEPT, MeanDistanceTask, NearestWriter

    assert flags.like
    assert flags.count
    if flags.count > MAX_KEPT:
        raise ValueError(f"-n takes up to {MAX_KEPT:,} records, not {flags.count:,}")
    if not 0 < len(texts := reading.texts(flags.like, MAX_EXAMPLES + 1)) <= MAX_EXAMPLES:
        raise ValueError(f"{flags.like} must hold from 1 to {MAX_EXAMPLES:,} example texts")
    examples = distance.corpus(texts)
    writer = NearestWriter(reader, layout, flags.count)
    job = Job(MeanDistanceTask(examples), Layout(writer), read_ahead=distance.n_jobs != 1)
    task_id = digest_texts(examples.texts, examples.options)
    summary = output.run(job, reader, task_id, "Measuring", scheduler=scheduler, staged=True)
    summary.kept = len(found := writer.distances)
    if not summary.kept:
        return summary, []
    return summary, [f"Their mean distances to the examples: {found[0]:.4f} to {found[-1]:.4f}."]


def _unique(
    reader: "Reader", layout: "Layout", output: OutputFlags, flags: UniqueFlags
) -> tuple["Summary", list[str]]:
    import numpy as np

    from fastncd.batch.layout import table_layout
    from fastncd.batch.task import Summary
    from fastncd.batch.unique import DROPPED_SCHEMA, dropped_rows, find_originals

    summary, similarity = Summary(), flags.similarity or 1
    with progress_bar("Finding copies"):
        originals = find_originals(reader, similarity, summary)
    show_notes(reader.notes + summary.notes)
    kept = np.flatnonzero(originals == np.arange(summary.rows))
    output.write_chunks(layout.writer, layout.copies(reader, kept, summary.rows))
    if flags.dropped:
        listing, whole = OutputFlags(flags.dropped), reader.keeping(True)
        table = table_layout(listing.chosen_format, DROPPED_SCHEMA, whole.kept_schema)
        listing.write_chunks(table.writer, dropped_rows(whole, originals, table))
    blank = int((originals < 0).sum()) - summary.bad
    summary.kept, summary.empty = len(kept), summary.empty - blank
    name = "Copies" if similarity == 1 else "Copies and near-copies"
    copies = summary.rows - summary.kept - summary.bad - blank
    details = [f"{name} of an earlier row, dropped: {copies:,}."]
    return summary, details + [f"Blank rows, dropped: {blank:,}."] * bool(blank)
