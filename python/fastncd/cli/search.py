"""``fastncd search``: the nearest rows of a corpus, for each query."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from fastncd.cli.inputs import InputFlags, show_notes
from fastncd.cli.options import Lz77Flags, SearchFlags, index_advice
from fastncd.cli.output import SCHEDULER, JobOutputFlags
from fastncd.cli.parsing import argument, option
from fastncd.cli.terminal import progress_bar


def command(
    *,
    corpus: Path = argument(
        "CORPUS", "The texts to search: a table, a folder, FASTA, or one a line."
    ),
    output: JobOutputFlags,
    distance: Lz77Flags,
    search: SearchFlags,
    reading: InputFlags,
    queries: Path | None = argument(
        "[QUERIES]", "The texts to look for.  [default: each row of CORPUS]", default=None
    ),
    k: int = option("N", "Matches for each query.", "-k", default=5),
    scheduler: str | None = SCHEDULER,
) -> None:
    """Find the nearest rows of CORPUS for each query.

    The output has the columns row, rank, match_row, distance and match_text. For a folder or a
    FASTA file, match_text is the match's name. Without QUERIES, each row gets its nearest other
    rows. After an interruption, the same command resumes where it stopped.
    """
    from fastncd.batch.job import digest_texts
    from fastncd.batch.searching import MAX_MATCHES, SearchTask
    from fastncd.reporting.wording import counted

    if not 1 <= k <= MAX_MATCHES:
        raise ValueError(f"-k takes from 1 to {MAX_MATCHES:,} matches, not {k:,}")
    output.check(corpus, queries)
    # An empty corpus checks the options before any file is read.
    search.check_candidates(distance.corpus([], **search.given()).options.search)
    with ExitStack() as stack:
        reader = stack.enter_context(reading.open(queries or corpus, keep=output.kept, binary=True))
        references = stack.enter_context(reading.open(corpus, binary=True)) if queries else reader
        records = [record for record in references if record.text]
        texts = [record.text for record in records]
        if queries:
            show_notes(references.notes)
        if not texts:
            raise ValueError(f"{references.name} has no row with a text")
        if len(texts) == 1 and not queries:
            raise ValueError(f"{references.name} has only one text: give QUERIES to look for")

        with progress_bar("Preparing the corpus"):
            prepared = distance.corpus(texts, **search.given())
        task = SearchTask(prepared, records, k, own_rows=not queries)
        settings = references.fingerprint(), replace(distance, n_jobs=None), search, k, not queries
        summary = output.write(
            task,
            reader,
            task_id=digest_texts((), settings),
            description="Searching",
            advice=index_advice(prepared.options),
            scheduler=scheduler,
        )
    queried = counted(summary.rows - summary.empty, "row")
    found = counted((summary.rows - summary.empty) * task.k, "result")
    output.summarize(
        f"Searched {counted(len(texts), 'text')} for {queried}, and wrote {found}",
        [f"Rows with no text, left out: {summary.empty:,}."] if summary.empty else [],
    )
