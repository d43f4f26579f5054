"""The one rule for a folder: tables are the shards of one table, and other files are texts."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from urllib.parse import unquote

from fastncd.io.tables.formats import PARQUET, SUFFIXES, TABLES, is_hidden
from fastncd.io.tables.layout import Request
from fastncd.io.tables.source import Source, suffix_of
from fastncd.reporting.wording import listed

# What Spark, Dask, Hugging Face and people put beside a table's shards.
_BESIDE_SHARDS = re.compile(
    r"(^|/)(_|(readme|licen[cs]e|checksums?|(md5|sha\d+)sums?)(\.md|\.txt|\.rst)?$"
    r"|(dataset_(infos?|dict)|state)\.json$|cache-\w+\.arrow$)|\.(crc|md5|sha256)$",
    re.IGNORECASE,
)
_SPLIT = re.compile(r"(?<![a-z])(train|test|val|dev|eval)(?:ing|id|idation)?(?![a-z])")
_MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_AS_TEXTS = "To read each file as one text, pass `input_format='files'`"


def folder_files(folder: str | os.PathLike[str]) -> list[str]:
    """The paths of the files under `folder`, relative to it and sorted, without hidden ones."""

    def walk(here: str, prefix: str, above: tuple[str, ...]) -> Iterator[str]:
        if (real := os.path.realpath(here)) in above:
            raise ValueError(f"{here} is a link to a folder that holds it")
        for entry in list(os.scandir(here)):
            if entry.name in ("_delta_log", ".hoodie"):
                raise ValueError(
                    f"{here} is a Delta or Hudi table, whose files include deleted rows and old "
                    "versions. Export its current rows to Parquet, and name that"
                )
            if is_hidden(entry.name):
                continue
            if entry.is_file():
                yield prefix + entry.name
            elif entry.is_dir():
                yield from walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
            else:
                raise ValueError(f"{entry.path} is a broken link, a pipe or a device, not a file")

    return sorted(walk(os.fspath(folder), "", ()))


def folder_sources(folder: Source, request: Request) -> list[Source]:
    """A folder's shards, with shard 10 after shard 9, or else the folder with its `files`."""
    files = folder_files(folder.path)
    if shards := _shards(folder, files):
        _refuse_splits(folder, shards)
        shards.sort(key=lambda name: re.sub("[0-9]+", lambda number: number[0].zfill(20), name))
        return [_shard(folder, name) for name in shards]
    tops = {name.partition("/")[0] for name in files if "/" in name}
    if folder.format is None and "train" in map(str.lower, tops):
        _refuse_splits(folder, sorted(tops), ". If they are classes, pass `input_format='files'`")
    if request.training and tops and (loose := [name for name in files if "/" not in name]):
        folder.note(f"{folder.name}: files outside the class folders, left out: {listed(loose, 5)}")
        files = [name for name in files if "/" in name]
    return [replace(folder, files=files)]


def _shards(folder: Source, files: list[str]) -> list[str]:
    """The folder's tables, or none if its files are texts."""
    if folder.format in ("files", "fasta", "eml"):
        return []
    named = [name for name in files if folder.format or SUFFIXES.get(suffix_of(name)) in TABLES]
    tables = [*filterfalse(_BESIDE_SHARDS.search, named)]
    others = filterfalse(_BESIDE_SHARDS.search, filterfalse(set(named).__contains__, files))
    # Hive and Trino write Parquet with no extension. The search stops at the first other file.
    for other in others:
        if not _is_parquet(folder.path / other):
            break
        tables.append(other)
    else:
        return tables
    if tables:
        mixed = f"{folder.name} holds tables ({listed(tables, 3)}) and other files"
        if len(rest := [other, *others]) <= 9 * len(tables):
            raise ValueError(
                f"{mixed} ({listed(rest, 3)}). To read one table, name its files or move the "
                f"others away. {_AS_TEXTS}"
            )
        folder.note(f"{mixed}, and each file is read as one text. `input_format` can change that")
    return []


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(PARQUET)) == PARQUET


def _shard(folder: Source, name: str) -> Source:
    cells = re.findall("([^/=]+)=([^/]*)/", name)
    partition = {key: None if cell == _MISSING_PARTITION else unquote(cell) for key, cell in cells}
    path, name = folder.path / name, os.path.join(folder.name, name)
    hint = f"A folder of tables is read as one table. {_AS_TEXTS}"
    return replace(folder, path=path, name=name, partition=partition, hint=hint)


def _refuse_splits(folder: Source, names: Sequence[str], remedy: str = "") -> None:
    splits = {found[1]: name for name in names[::-1] if (found := _SPLIT.search(name.lower()))}
    if len(splits) > 1:
        raise ValueError(
            f"{folder.name} holds several splits ({listed(sorted(splits.values()))}), which "
            f"should not be merged. Name one split's folder or files{remedy}"
        )
