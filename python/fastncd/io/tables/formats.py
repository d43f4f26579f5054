"""Choosing the reader for a file: by the option, the extension or, failing both, the content."""

import re
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath

from fastncd.io.tables import lines
from fastncd.io.tables.arrow import open_arrow
from fastncd.io.tables.delimited import Dialect, best_dialect, is_quoted, open_delimited
from fastncd.io.tables.documents import open_documents
from fastncd.io.tables.fasta import FASTA_SUFFIXES, is_fasta, open_fasta
from fastncd.io.tables.header import has_other_header
from fastncd.io.tables.json_records import open_json
from fastncd.io.tables.layout import RawTable, Request
from fastncd.io.tables.mail import open_mail
from fastncd.io.tables.source import Source
from fastncd.io.tables.workbook import open_workbook
from fastncd.reporting.wording import listed

#: The formats of which a folder's files are shards, and all that `input_format` may name.
TABLES = ("csv", "tsv", "jsonl", "json", "parquet", "arrow", "xlsx", "mbox")
FORMATS = (*TABLES, "eml", "fasta", "fasttext", "lines", "files")
SUFFIXES = {f".{name}": name for name in (*TABLES, "eml")} | dict.fromkeys(FASTA_SUFFIXES, "fasta")
SUFFIXES |= {".ndjson": "jsonl", ".parq": "parquet", ".pq": "parquet", ".feather": "arrow"}

PARQUET, _ZIP, _XLS = b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# These formats have records of several lines, so one text a line would be a silent misreading.
_UNREAD_SUFFIXES = (".fastq", ".fq", ".gb", ".gbk", ".gbff", ".embl", ".arff")
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}


def is_hidden(name: str) -> bool:
    """Whether a file or folder is one that file managers and archivers leave behind."""
    return name.startswith(".") or name.lower() in ("thumbs.db", "desktop.ini", "__macosx")


def format_of(source: Source) -> str | None:
    """The format that the user or the extension names. "files" is for folders alone."""
    return SUFFIXES.get(source.suffix) if source.format in (None, "files") else source.format


def open_raw(source: Source, request: Request) -> RawTable:
    """Open a file, or a folder of texts. A binary format's signature outranks any name."""
    if source.files is not None:
        return open_documents(source, request)
    format, start = format_of(source), source.signature
    if start.startswith(_ZIP):
        return _open_zip(source, request)
    if start.startswith(_XLS) or format == "xlsx":
        return open_workbook(source, request)
    if start.startswith(PARQUET) or format == "parquet":
        return open_arrow(source, "parquet")
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")) or format == "arrow":
        return open_arrow(source, "arrow")
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise ValueError(f"{source.name} is a tar archive: unpack it, and name the table or folder")
    if format in ("mbox", "eml") or (
        not format and re.match(rb"From \S+ .*\d\d:\d\d.*\n[\w-]+: ", start)
    ):
        return open_mail(source, format or "mbox")
    if format == "lines" or not (source.start.strip() or format in ("json", "jsonl")):
        return lines.open_lines(source)
    if source.encoding is None and 4 * source.start.count("\0") > len(source.start):
        raise ValueError(
            f"{source.name} is full of NUL bytes, so it is not text, or is UTF-16 with no "
            "byte-order mark or UTF-32. Name such an encoding with `encoding`, as in utf-16-le"
        )
    if re.match(r"```\w*[\r\n]", source.start):
        raise ValueError(f"{source.name} starts with a Markdown code fence: delete the fence lines")
    if source.suffix in _UNREAD_SUFFIXES and not format:
        raise ValueError(f"{source.name} is in a format that is not read: use FASTA or CSV")
    may_be_json = not format and source.suffix not in (".txt", ".log")
    if format in ("json", "jsonl") or (
        may_be_json and re.match(r'\s*(\[\s*)?\{\s*"', source.start)
    ):
        return open_json(source, request)
    if format == "fasta" or (not format and is_fasta(source)):
        return open_fasta(source)
    return (
        lines.open_fasttext(source) if format == "fasttext" else _open_text(source, request, format)
    )


def _open_zip(source: Source, request: Request) -> RawTable:
    with source.seekable() as file:
        members = zipfile.ZipFile(file).infolist()
    source.check_unpacked(sum(member.file_size for member in members))
    names = [member.filename for member in members]
    if source.suffix == ".xlsx" or _WORKBOOK_MEMBERS & {*names}:
        return open_workbook(source, request)
    if "fastncd-model" in names:
        raise ValueError(
            f"{source.name} is a saved model, but a table of texts belongs here. "
            "A model goes to load, or first to commands such as predict and evaluate"
        )
    files = [n for n in names if n[-1:] != "/" and not any(map(is_hidden, PurePosixPath(n).parts))]
    if len(files) != 1 or source.member is not None:
        raise ValueError(
            f"{source.name} is a ZIP file that holds {listed(files) or 'nothing'}, not one "
            "table: unpack it, and name the table or folder"
        )
    return open_raw(replace(source, member=files[0]), request)


def _open_text(source: Source, request: Request, format: str | None) -> RawTable:
    """Open CSV, TSV, or a text file whose name says nothing."""
    dialect = best_dialect(source, request, format == "csv")
    if dialect.names and not source.start.startswith("__label__"):
        return open_delimited(source, request, dialect, format, named=True)
    if not source.format and lines.is_fasttext(source) and (request.header or format != "csv"):
        return lines.open_fasttext(source)
    is_tabbed = dialect.separator == "\t" and dialect.width > 1
    has_cells = dialect.regular and not (is_tabbed or dialect.is_sentence)
    if format == "csv" or (has_cells and not (format or request.header or source.suffix == ".txt")):
        return open_delimited(source, request, dialect, "csv", named=request.header)
    quote = '"' * source.start.startswith('"')
    rows = [[c.strip(quote) for c in line.split(dialect.separator)] for line in source.first_lines]
    may_have_header = request.header and (is_tabbed or has_cells or format == "tsv")
    if may_have_header and ((has_cells and request.text) or has_other_header(rows, request)):
        return open_delimited(source, request, dialect, format, named=True)
    return _open_headerless(source, request, dialect, format)


def _open_headerless(
    source: Source, request: Request, dialect: Dialect, format: str | None
) -> RawTable:
    """Open ``label<TAB>text`` if the name or every line says so, and otherwise one text a line."""
    first = source.first_lines
    quoted = dialect.separator == "\t" and dialect.regular and is_quoted(source, dialect.width)
    rows = [line.split("\t") for line in first if "\t" in line.rstrip()]
    untabbed = (n for n, line in enumerate(source.lines(), 1) if "\t" not in line and line.strip())
    is_told = format or request.text or request.label or not request.header
    known = (request.knows(cell.strip('"')) for row in rows for cell in row)
    if not quoted and (line := (0 if format else next(untabbed, 0)) if rows else 1):
        reason = (
            f"it has no header that names a text column, and line {line} has no tab. If each "
            "line is a label, a space and a text, put a tab in place of that space"
        )
    elif request.find_class and rows and not (is_told or any(known)):
        reason = f"its first fields, such as {rows[0][0][:40]!r}, are not labels of the model"
    elif quoted:
        return open_delimited(source, request, dialect, format, named=False)
    else:
        return lines.open_tabbed(source, request)
    # The reason gets a note where most lines do look like rows.
    labelled = sum("\t" in x.rstrip() or request.knows(x.split()[0]) for x in first)
    if (dialect.regular and dialect.rows[2:]) or 2 * labelled > len(first):
        source.note(f"{source.name} is read as one text a line: {reason}. `input_format` decides")
    return lines.open_lines(source, reason)
