"""A folder of files, one text each, with a sub-folder for each class."""

import os
from collections.abc import Sequence
from pathlib import Path

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables.grid import Grid, Rows, pick
from fastncd.io.tables.source import Source

# What file managers and archivers leave behind, besides names that start with a dot.
_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}


def folder_files(folder: Path) -> list[str]:
    """The paths of the files under `folder`, relative to it and sorted, without hidden ones."""

    def walk(here: Path, prefix: str, above: tuple[str, ...]) -> list[str]:
        real = os.path.realpath(here)
        if real in above:
            raise ValueError(f"{here} is a link to a folder that holds it")
        found = []
        for entry in here.iterdir():
            if entry.name.startswith(".") or entry.name.lower() in _LITTER:
                continue
            if entry.is_dir():
                found += walk(entry, f"{prefix}{entry.name}/", (*above, real))
            elif not entry.is_file():
                raise ValueError(f"{entry} is a broken link, a pipe or a device, not a file")
            elif entry.stat().st_size > MAX_TEXT_BYTES:
                raise ValueError(f"{entry} is over the limit of {MAX_TEXT_BYTES >> 20} MiB a text")
            else:
                found.append(prefix + entry.name)
        return found

    return sorted(walk(folder, "", ()))


def open_folder(folder: Path, encoding: str | None, training: bool, notes: list[str]) -> Grid:
    """Open a folder as the columns ``label``, ``text`` and ``path``."""
    files = folder_files(folder)
    in_classes = [name for name in files if "/" in name]
    if training and 0 < len(in_classes) < len(files):
        loose = [name for name in files if "/" not in name]
        notes.append(f"{folder}: files outside the class folders, left out: {loose[:5]}")
        files = in_classes
    if any(name.lower().endswith((".csv", ".csv.gz", ".jsonl", ".parquet")) for name in files):
        notes.append(f"{folder} is a folder, so each file in it is one text, tables included")

    def rows(columns: Sequence[int]) -> Rows:
        for number, name in enumerate(files, 1):
            source = Source(folder / name, str(folder / name), encoding, notes)
            text = "".join(source.blocks())
            printable = os.fsencode(name).decode(errors="backslashreplace")
            label = printable.partition("/")[0] if "/" in name else ""
            yield number, pick((label, text, printable), columns)

    reason = "it has no sub-folders to name the classes"
    return Grid(["label", "text", "path"], rows, unit=None, columnless=True, unlabelled=reason)
