"""Text files with one row a line and no quoting: plain lines, label<TAB>text and fastText."""

from collections.abc import Iterator, Sequence

from fastncd._base.words import FASTTEXT_SPACE, label_pattern
from fastncd.io.tables.header import numbered
from fastncd.io.tables.layout import Chunk, RawTable, Request, select
from fastncd.io.tables.source import Source


def open_lines(source: Source, why_no_labels: str = "it is read as one text a line") -> RawTable:
    """Open a file in which each line is one text."""

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        for numbers, lines, faults in source.line_blocks():
            yield Chunk(numbers, [lines] * len(used), faults, lines)

    return RawTable("lines", ["text"], chunks, "line", fixed=True, hint=why_no_labels)


def open_tabbed(source: Source, request: Request) -> RawTable:
    """Open lines of cells with tabs between them and no header. The last column keeps its tabs."""
    width = min(line.count("\t") + 1 for line in source.first_lines if "\t" in line)
    if not request.text and all("\t" in x.rstrip().partition("\t")[2] for x in source.first_lines):
        advice = "all after the first tab is the text (see `text_column`)"
        source.note(f"{source.name} has no header: {advice}")
    width = width if request.text else 2

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        for numbers, lines, faults in source.line_blocks():
            rows = [line.rstrip("\t").split("\t", width - 1) for line in lines]
            for i in (i for i, row in enumerate(rows) if len(row) < width):
                rows[i] += [""] * (width - len(rows[i]))
                if "\t" not in lines[i] and lines[i].strip():
                    faults[i] = (
                        "the line has no tab. For one text a line, pass `input_format='lines'`"
                    )
            yield Chunk(numbers, select(rows, used), faults, lines)

    return RawTable("tabbed", numbered(width), chunks, "line", named=False)


def is_fasttext(source: Source) -> bool:
    """Whether the file opens with a ``__label__`` word, or half of its first lines have one."""
    lines = source.first_lines[:100]
    labelled = sum(bool(label_pattern().search(line)) for line in lines)
    return source.start.startswith("__label__") or 2 * labelled >= len(lines) > 0


def open_fasttext(source: Source) -> RawTable:
    """Open fastText's format: the ``__label__`` words are the labels, and the rest is the text."""

    def split(line: str) -> tuple[object, str]:
        parts = label_pattern().split(line)
        return parts[1] if len(parts) == 3 else parts[1::2], "".join(parts[::2]).strip(
            FASTTEXT_SPACE
        )

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        for numbers, lines, faults in source.line_blocks():
            yield Chunk(numbers, select([*map(split, lines)], used), faults, lines)

    return RawTable("fasttext", ["label", "text"], chunks, "line", fixed=True)
