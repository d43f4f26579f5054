"""FASTA: named sequences."""

import re
from collections.abc import Iterator, Sequence

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables.layout import Chunk, RawTable, in_chunks
from fastncd.io.tables.source import Source

FASTA_SUFFIXES = (".fasta", ".fa", ".fas", ".fna", ".faa", ".ffn", ".frn", ".mfa")
_FASTA_LINE = re.compile(r"[>;].*|[A-Z*.-]+\s*|[acgtunACGTUN-]+\s*")


def is_fasta(source: Source) -> bool:
    """Whether the file opens with ``>`` lines over sequence letters."""
    lines = source.first_lines[:100]
    starts = bool(lines) and lines[0].startswith(">") and any(x[0] not in ">;" for x in lines)
    return starts and all(map(_FASTA_LINE.fullmatch, lines))


def fasta_records(source: Source) -> Iterator[tuple[str, str]]:
    """Each record's header without the ``>``, and its sequence in capitals without white space."""
    name, parts, size = None, list[str](), 0
    for numbers, lines, faults in source.line_blocks():
        for position, cause in faults.items():
            raise ValueError(f"{source.name}, line {numbers[position]}: {cause}")
        for number, line in zip(numbers, lines, strict=True):
            if line[:1] == ">":
                if name is not None:
                    yield name, "".join(parts).upper()
                name, parts, size = line[1:].strip(), [], 0
            elif line.strip() and line[0] != ";":
                if name is None:
                    raise ValueError(
                        f"{source.name}, line {number}: a FASTA record starts with '>'"
                    )
                if (size := size + len(line)) > MAX_TEXT_BYTES:
                    raise ValueError(
                        f"{source.name}: {name!r:.60} is over {MAX_TEXT_BYTES >> 20} MiB"
                    )
                parts += line.split()
    if name is not None:
        yield name, "".join(parts).upper()


def open_fasta(source: Source) -> RawTable:
    """Open FASTA as one text a record, named by its header."""

    def chunks(used: Sequence[int]) -> Iterator[Chunk]:
        return in_chunks(fasta_records(source), used)

    hint = "FASTA holds names and sequences only. Put each class's files in a folder of its own"
    return RawTable("fasta", ["name", "text"], chunks, fixed=True, name_column=0, hint=hint)
