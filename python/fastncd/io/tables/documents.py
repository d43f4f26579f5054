"""A folder of files, one text each, with a sub-folder for each class."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables.fasta import FASTA_SUFFIXES, fasta_records
from fastncd.io.tables.layout import RawTable, Request, in_chunks
from fastncd.io.tables.mail import mail_row
from fastncd.io.tables.source import Source, suffix_of


def open_documents(folder: Source, request: Request) -> RawTable:
    """Open a folder's `files` as the columns ``label``, ``text`` and ``path``."""

    def rows() -> Iterator[tuple[str, Any, str] | str]:
        for count, name in enumerate(folder.files or (), 1):
            folder.position = count
            path = name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
            try:
                text = _content(folder, name, request.binary)
            except ValueError as error:
                yield str(error)
            else:
                yield path.partition("/")[0] if "/" in path else "", text, path

    hint = "it has no sub-folders to name the classes"
    columns = ["label", "text", "path"]
    return RawTable(
        "files", columns, lambda used: in_chunks(rows(), used), fixed=True, name_column=2, hint=hint
    )


def _content(folder: Source, name: str, binary: bool) -> str | bytes:
    """A file's text or, if it is no text and may be `binary`, its bytes."""
    with open(path := f"{folder.path}/{name}", "rb", buffering=0) as stored:
        if os.fstat(stored.fileno()).st_size > MAX_TEXT_BYTES:
            raise ValueError(f"{name} is over the limit of {MAX_TEXT_BYTES >> 20} MiB a text")
        data = stored.readall()
    suffix = suffix_of(name)
    is_fasta = folder.format == "fasta" or suffix in FASTA_SUFFIXES
    is_mail = folder.format == "eml" or suffix == ".eml"
    # Most files are plain UTF-8, which a compressed file never is.
    if not (is_fasta or is_mail or folder.encoding):
        with suppress(UnicodeDecodeError):
            return data.decode().removeprefix("\ufeff")
    file = replace(folder, path=Path(path), name=os.path.join(folder.name, name), files=None)
    if is_mail:
        return mail_row(b"".join(file.byte_blocks()))[0]
    if is_fasta:
        return _joined(name, (sequence for _, sequence in fasta_records(file)))
    if not binary or folder.encoding:
        return _joined(name, file.checked(file.pieces()))
    # Any bytes are valid in some encoding, so a control character also shows that this is no text.
    trial = replace(file, notes=[], notes_by_kind={})
    with suppress(ValueError):
        if not re.search("[\0-\x08\x0e-\x1a]", _joined(name, trial.checked(trial.pieces()))):
            return _joined(name, file.pieces())
    folder.note(f"files in {folder.name} that are not text are read as raw bytes")
    return data


def _joined(name: str, pieces: Iterator[str]) -> str:
    found, size = [], 0
    for piece in pieces:
        if (size := size + len(piece)) > MAX_TEXT_BYTES:
            raise ValueError(f"{name} unpacks to over {MAX_TEXT_BYTES >> 20} MiB, the limit")
        found.append(piece)
    return "".join(found)
