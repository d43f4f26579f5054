"""Text files with no header and no quoting: plain lines, label<TAB>text, fastText and FASTA."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables.layout import Chunk, RawTable, Request, in_chunks, numbered, select
from fastncd.io.tables.source import Source

FASTA_SUFFIXES = (".fasta", ".fa", ".fas", ".fna", ".faa", ".ffn", ".frn", ".mfa")
_FASTA_LINE = re.compile(r"[>;].*|[A-Z*.-]+\s*|[acgtunACGTUN-]+\s*")
# fastText takes any word with this prefix for a label, wherever it stands in the line.
_FASTTEXT_LABEL = re.compile(r"__label__(?<!\S__label__)(\S*)\s*")


def _by_line(
    source: Source, split: Callable[[str], Sequence[object]]
) -> Callable[[Sequence[int]], Iterator[Chunk]]:
    return lambda used: (((), select([*map(split, lines)], used)) for lines in source.line_blocks())


def open_lines(source: Source, why_no_labels: str) -> RawTable:
    """Open a file in which each line is one text."""

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        return (((), [lines] * len(used)) for lines in source.line_blocks())

    return RawTable(["text"], chunks, fixed=True, hint=why_no_labels)


def first_without_tab(source: Source) -> int | None:
    """The number of the first line that is not ``label<TAB>text`` or blank, if there is one."""
    if not any("\t" in line.rstrip() for line in source.first_lines):
        return 1
    lines = enumerate(chain.from_iterable(source.line_blocks()), 1)
    return next((number for number, line in lines if "\t" not in line and line.strip()), None)


def open_tabbed(source: Source, request: Request) -> RawTable:
    """Open lines that all have a tab and stand under no header. The last column keeps its tabs."""
    width = min(line.count("\t") + 1 for line in source.first_lines)
    if not request.text and all("\t" in x.rstrip().partition("\t")[2] for x in source.first_lines):
        advice = "all after the first tab is the text (see `text_column`)"
        source.note(f"{source.name} has no header: {advice}")
    width = width if request.text else 2

    def split(line: str) -> list[str]:
        cells = line.rstrip("\t").split("\t", width - 1)
        return cells if len(cells) == width else cells + [""] * (width - len(cells))

    return RawTable(numbered(width), _by_line(source, split), named=False)


def is_fasttext(source: Source) -> bool:
    """Whether at least half of the first lines have a ``__label__`` word."""
    lines = source.first_lines[:100]
    return 2 * sum(bool(_FASTTEXT_LABEL.search(line)) for line in lines) >= len(lines) > 0


def open_fasttext(source: Source) -> RawTable:
    """Open fastText's format: the ``__label__`` words are the labels, and the rest is the text."""

    def split(line: str) -> tuple[object, str]:
        parts = _FASTTEXT_LABEL.split(line)
        return parts[1] if len(parts) == 3 else parts[1::2], "".join(parts[::2]).strip()

    return RawTable(["label", "text"], _by_line(source, split), fixed=True)


def is_fasta(source: Source) -> bool:
    """Whether the extension says so, or the file opens with ``>`` lines over sequence letters."""
    lines = source.first_lines[:100]
    starts = bool(lines) and lines[0].startswith(">") and any(x[0] not in ">;" for x in lines)
    return source.suffix in FASTA_SUFFIXES or (starts and all(map(_FASTA_LINE.fullmatch, lines)))


def fasta_records(source: Source) -> Iterator[tuple[str, str]]:
    """Each record's header without the ``>``, and its sequence without white space."""
    name, parts, size = None, list[str](), 0
    for number, line in enumerate(chain.from_iterable(source.line_blocks()), 1):
        if line[:1] == ">":
            if name is not None:
                yield name, "".join(parts)
            name, parts, size = line[1:].strip(), [], 0
        elif line.strip() and line[0] != ";":
            if name is None:
                raise ValueError(f"{source.name}, line {number}: a FASTA record starts with '>'")
            if (size := size + len(line)) > MAX_TEXT_BYTES:
                raise ValueError(f"{source.name}: {name!r:.60} is over {MAX_TEXT_BYTES >> 20} MiB")
            parts += line.split()
    if name is not None:
        yield name, "".join(parts)


def open_fasta(source: Source) -> RawTable:
    """Open FASTA as one text a record, named by its header."""
    chunks = partial(in_chunks, lambda: fasta_records(source))
    hint = "FASTA holds names and sequences only. Put each class's files in a folder of its own"
    return RawTable(["name", "text"], chunks, fixed=True, name_column=0, hint=hint)
