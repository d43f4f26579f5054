"""A folder of files, one text each, with a sub-folder for each class."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables.layout import RawTable, Request, in_chunks
from fastncd.io.tables.lines import FASTA_SUFFIXES, fasta_records
from fastncd.io.tables.parquet import SUFFIXES, open_parquet, parquet_parts
from fastncd.io.tables.source import Source


def is_hidden(name: str) -> bool:
    """Whether a file or folder is one that file managers and archivers leave behind."""
    return name.startswith(".") or name.lower() in ("thumbs.db", "desktop.ini", "__macosx")


def folder_files(folder: Path) -> list[str]:
    """The paths of the files under `folder`, relative to it and sorted, without hidden ones."""

    def walk(here: Path, prefix: str, above: tuple[str, ...]) -> list[str]:
        real = os.path.realpath(here)
        if real in above:
            raise ValueError(f"{here} is a link to a folder that holds it")
        found = []
        for entry in here.iterdir():
            if is_hidden(entry.name):
                continue
            if entry.is_dir():
                found += walk(entry, f"{prefix}{entry.name}/", (*above, real))
            elif not entry.is_file():
                raise ValueError(f"{entry} is a broken link, a pipe or a device, not a file")
            elif entry.stat().st_size > MAX_TEXT_BYTES and entry.suffix not in SUFFIXES:
                raise ValueError(f"{entry} is over the limit of {MAX_TEXT_BYTES >> 20} MiB a text")
            else:
                found.append(prefix + entry.name)
        return found

    return sorted(walk(folder, "", ()))


def open_folder(source: Source, request: Request) -> RawTable:
    """Open a folder as the columns ``label``, ``text`` and ``path``, unless it is Parquet parts."""
    files = folder_files(source.path)
    if parts := parquet_parts(files):
        return open_parquet(source, parts)
    loose = [name for name in files if "/" not in name]
    if request.training and 0 < len(loose) < len(files):
        source.note(f"{source.name}: files outside the class folders, left out: {loose[:5]}")
        files = [name for name in files if "/" in name]
    if any(name.lower().endswith((".csv", ".csv.gz", ".jsonl", *SUFFIXES)) for name in files):
        source.note(f"{source.name} is a folder, so each file in it is one text, tables included")

    def row(name: str) -> tuple[str, str, str]:
        file = replace(source, path=source.path / name, name=str(source.path / name))
        sequences = (text for _, text in fasta_records(file))
        pieces, size = [], 0
        for piece in sequences if file.suffix in FASTA_SUFFIXES else file.blocks():
            if (size := size + len(piece)) > MAX_TEXT_BYTES:
                raise ValueError(f"{file.name} unpacks to over {MAX_TEXT_BYTES >> 20} MiB")
            pieces.append(piece)
        path = os.fsencode(name).decode(errors="backslashreplace")
        return path.partition("/")[0] if "/" in path else "", "".join(pieces), path

    chunks = partial(in_chunks, lambda: map(row, files))
    hint = "it has no sub-folders to name the classes"
    return RawTable(["label", "text", "path"], chunks, fixed=True, name_column=2, hint=hint)
