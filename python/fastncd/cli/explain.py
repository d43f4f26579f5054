"""``fastncd explain``: why a saved model gives one text its label."""

import sys
from pathlib import Path

from fastncd._base.atomic import check_output, write_whole
from fastncd._base.printable import safe
from fastncd.cli.options import JOBS, MODEL, SearchFlags, load_model
from fastncd.cli.parsing import argument, option, switch
from fastncd.cli.terminal import progress_bar, say


def command(
    *,
    model: Path = MODEL,
    text: str = argument("TEXT", "The text, or - to read UTF-8 from standard input."),
    html: Path | None = option("FILE", "Write a web page in place of printing."),
    detail: bool = switch("List each literal and reference with its bits, or each word."),
    top: int | None = option("N", "Show only the N nearest texts, or strongest passages.", min=0),
    full: bool = switch("Show long texts whole."),
    n_jobs: int | None = JOBS,
) -> None:
    """Show why a saved model gives TEXT its label.

    For a neighbour model: the neighbours, their votes, and the passages that the compressor
    copied. For ppm, class-gzip, class-zstd and mixture: what each passage contributes to the
    winner's margin over the runner-up or, with several labels, to each label's score.
    """
    from fastncd.explanation import explain
    from fastncd.explanation.base import named_labels

    if html is not None:
        check_output(html, model, "-" if text == "-" else None)
    if text == "-":
        text = _standard_input()
    saved = load_model(model, n_jobs, SearchFlags())
    with progress_bar("Explaining"):
        why = explain(saved.model, text, training_rows=saved.training_rows)
    if html is None:
        why.show(detail=detail, top=top, full=full)
        return
    write_whole(html, why.to_html(detail=detail, top=top, full=full).encode())
    say(f"Predicted {safe(named_labels(why.prediction))}. Wrote the explanation to {safe(html)}.")


def _standard_input() -> str:
    """The whole input as one text, less the line break that ends a file or an ``echo``."""
    from fastncd._base.texts import MAX_TEXT_BYTES

    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise ValueError(f"standard input is over the limit of {MAX_TEXT_BYTES >> 20} MiB a text")
    try:
        return data.decode("utf-8-sig").removesuffix("\n").removesuffix("\r")
    except UnicodeDecodeError as error:
        raise ValueError(f"standard input is not UTF-8 (at byte {error.start})") from None
