"""Choosing the reader for a file."""

import re
import zipfile
from dataclasses import replace

from fastncd._base.display import listed
from fastncd.io.tables import lines, parquet
from fastncd.io.tables.delimited import Dialect, best_dialect, is_quoted, open_delimited
from fastncd.io.tables.folder import is_hidden, open_folder
from fastncd.io.tables.json_records import is_json, open_json
from fastncd.io.tables.layout import NOT_LABELS_FIRST, RawTable, Request, has_other_header
from fastncd.io.tables.source import Source
from fastncd.io.tables.workbook import open_workbook

_ZIP, _XLS, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
# These formats have records of several lines, so one text a line would be a silent misreading.
_UNREAD_SUFFIXES = (".fastq", ".fq", ".gb", ".gbk", ".gbff", ".embl", ".arff")
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}


def open_raw(source: Source, request: Request) -> RawTable:
    """Open a file or a folder in the format that its extension or its first bytes show."""
    if source.path.is_dir():
        return open_folder(source, request)
    with source.open() as file:
        start = file.read(512)
        members = zipfile.ZipFile(file).infolist() if start.startswith(_ZIP) else []
    if not start:
        raise ValueError(f"{source.name} is empty")
    names = [member.filename for member in members]
    if start.startswith((_ZIP, _XLS, _PARQUET)):
        source.check_unpacked(max(source.size, sum(member.file_size for member in members)))
    if start.startswith(_XLS) or source.suffix == ".xlsx" or _WORKBOOK_MEMBERS & {*names}:
        return open_workbook(source, request)
    if start.startswith(_ZIP):
        return open_raw(replace(source, member=_only_table(source, names)), request)
    if start.startswith(_PARQUET) or source.suffix in parquet.SUFFIXES:
        return parquet.open_parquet(source)
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise ValueError(f"{source.name} is a tar archive: unpack it, and name the table or folder")
    if request.lines or not source.head.strip():
        return lines.open_lines(source, "it is read as one text a line")
    if source.encoding is None and 4 * source.head.count("\0") > len(source.head):
        raise ValueError(
            f"{source.name} is full of NUL bytes, so it is not text, or is UTF-16 with no "
            "byte-order mark or UTF-32. Name such an encoding with `encoding`, as in utf-16-le"
        )
    if re.match(r"```\w*[\r\n]", source.head):
        raise ValueError(f"{source.name} starts with a Markdown code fence: delete the fence lines")
    if source.suffix in _UNREAD_SUFFIXES:
        raise ValueError(f"{source.name} is in a format that is not read: use FASTA or CSV")
    if is_json(source):
        return open_json(source, request)
    if lines.is_fasta(source):
        return lines.open_fasta(source)
    return _open_text(source, request)


def _only_table(source: Source, members: list[str]) -> str:
    if "fastncd-model" in members:
        raise ValueError(
            f"{source.name} is a saved model, but a table of texts belongs here. "
            "A model goes to load, or first to commands such as predict and evaluate"
        )
    files = [n for n in members if not (n.endswith("/") or any(map(is_hidden, n.split("/"))))]
    if len(files) != 1 or source.member is not None:
        raise ValueError(
            f"{source.name} is a ZIP file that holds {listed(files) or 'nothing'}, not one "
            "table: unpack it, and name the table or folder"
        )
    return files[0]


def _open_text(source: Source, request: Request) -> RawTable:
    """Open a table if a header or the extension shows one, and otherwise a format of lines."""
    dialect, is_csv = best_dialect(source, request), source.suffix == ".csv"
    if dialect.names and not dialect.rows[dialect.top][0].startswith("__label__"):
        return open_delimited(source, request, dialect, named=True)
    if lines.is_fasttext(source) and (request.header or not is_csv):
        return lines.open_fasttext(source)
    is_tsv = dialect.separator == "\t" and (dialect.width > 1 or source.suffix == ".tsv")
    maybe_csv = dialect.regular and not is_tsv
    if is_csv or (maybe_csv and not request.header and source.suffix not in (".txt", ".tsv")):
        return open_delimited(source, request, dialect, named=request.header)
    quote = '"' * source.head.startswith('"')
    rows = [[c.strip(quote) for c in line.split(dialect.separator)] for line in source.first_lines]
    is_table = request.header and (is_tsv or (maybe_csv and not dialect.is_sentence))
    if is_table and ((maybe_csv and request.text) or has_other_header(rows, request)):
        return open_delimited(source, request, dialect, named=True)
    return _open_headerless(source, request, dialect)


def _open_headerless(source: Source, request: Request, dialect: Dialect) -> RawTable:
    """Open ``label<TAB>text`` if every row has that form, and otherwise one text a line."""
    quoted = dialect.separator == "\t" and dialect.regular and is_quoted(source, dialect.width)
    tabbed = [line.split("\t") for line in source.first_lines if "\t" in line.rstrip()]
    if not quoted and (untabbed := lines.first_without_tab(source)):
        reason = (
            f"it has no header that names a text column, and line {untabbed} has no tab. If each "
            "line is a label, a space and a text, put a tab in place of that space"
        )
    elif _has_no_known_label(source, request, tabbed):
        reason = f"its first fields, such as {tabbed[0][0][:40]!r}, are not labels of the model"
    elif quoted:
        return open_delimited(source, request, dialect, named=False)
    else:
        return lines.open_tabbed(source, request)
    # The reason gets a note where most lines do look labelled.
    labelled = sum("\t" in x.rstrip() or request.knows(x.split()[0]) for x in source.first_lines)
    if (dialect.regular and dialect.rows[2:]) or 2 * labelled > len(source.first_lines):
        source.note(f"{source.name} is read as one text a line: {reason}")
    return lines.open_lines(source, reason)


def _has_no_known_label(source: Source, request: Request, rows: list[list[str]]) -> bool:
    """Whether there is a model and it knows no first field. Options for columns overrule this."""
    if not (request.find_class and request.header and rows) or request.text or request.label:
        return False
    known = [[request.knows(cell.strip('"')) for cell in row] for row in rows]
    if any(first for first, *_ in known):
        return False
    if 2 * sum(map(any, known)) > max(len(rows), 2):
        raise ValueError(f"{source.name} {NOT_LABELS_FIRST}")
    return True
