"""Any supported input, of one file or many, as a stream of texts and labels."""

import copy
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, Literal

from fastncd._base.atomic import PathLike, is_stream
from fastncd.io.tables.columns import Field
from fastncd.io.tables.folder import folder_sources
from fastncd.io.tables.formats import FORMATS, format_of
from fastncd.io.tables.labels import class_finder
from fastncd.io.tables.layout import Request
from fastncd.io.tables.rows import Batch, Record
from fastncd.io.tables.shard import Shard
from fastncd.io.tables.source import Source, digest_files, stored_copy

Column = str | int
Paths = PathLike | Sequence[PathLike]

_BY_LINE = ("jsonl", "lines", "tabbed", "fasttext")


class Reader:
    """A table whose columns have been found. Each iteration is a new pass over its rows."""

    def __init__(self, name: str, sources: list[Source], request: Request) -> None:
        self.name, self.notes = name, sources[0].notes
        self._sources, self._request = sources, request
        # Some programs write a line break into an empty shard.
        self._empty = (b"", b"\n", b"\r\n") if sources[1:] else (b"",)
        if (first := self._first) is None:
            raise ValueError(f"{name} is empty")
        self.has_labels = first.columns.is_listed(first.columns.label)
        self.has_names = first.raw.name_column is not None
        self.has_header, self.metadata = first.raw.named, first.raw.metadata
        self._why_no_labels = first.raw.hint if first.raw.fixed else None
        others = {format_of(source) for source in sources} - {format_of(first.source)}
        #: The name of the shards' format, or "mixed".
        self.format = "mixed" if others else first.raw.format
        if request.label and request.labels and not (self.has_labels or first.raw.fixed):
            if not request.training:
                first.source.note(f"{name} has no column {request.label!r} to score against")
            elif not first.raw.sparse:
                raise ValueError(self.why_no_labels())
        kinds: dict[tuple[str, int], Any] = {}
        for shard in self._shards() if request.keep else ():
            if request.keep is True and shard.raw.class_names != first.raw.class_names:
                raise ValueError(f"{shard.source.name} numbers its classes unlike the first file")
            for key, field in self._kept(shard, needed=shard is first).items():
                kind = shard.columns.kind(field)
                kinds[key] = kind if str(kinds.get(key, kind)) == str(kind) else "any"
        self._kept_keys = list(kinds)
        #: The name and the kind of each kept column, as the writers take them.
        self.kept_schema = [(column, kind) for (column, _), kind in kinds.items()]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_first"}

    @cached_property
    def _first(self) -> Shard | None:
        return next(self._open(self._sources), None)

    def _open(self, sources: list[Source]) -> Iterator[Shard]:
        """The shards that are not empty. Each is a copy, so that what it caches goes with it."""
        for source in map(replace, sources):
            if source.files is not None or source.signature not in self._empty:
                shard = Shard(source, self._request)
                if shard.columns.width or len(self._sources) == 1:
                    yield shard

    def _shards(self) -> Iterator[Shard]:
        if first := self._first:
            yield first
            position = [source.path for source in self._sources].index(first.source.path)
            yield from self._open(self._sources[position + 1 :])

    def _kept(self, shard: Shard, needed: bool = False) -> dict[tuple[str, int], Field]:
        """A shard's kept fields, by their names and how many namesakes come before them."""
        fields, seen = {}, Counter[str]()
        for field in shard.columns.kept(self._request.keep, needed):
            seen[field.name] += 1
            fields[field.name, seen[field.name]] = field
        return fields

    def batches(self, skip: int = 0) -> Iterator[Batch]:
        """The rows after the first `skip`, a megabyte or a few thousand of them at a time."""
        done, read, total = 0, 0, sum(source.stored_size for source in self._sources) or 1
        for shard in self._shards():
            differs = shard.raw.format not in (self.format, "json")
            if differs and self._request.verbatim and self.format in _BY_LINE:
                raise ValueError(f"{shard.source.name} is not {self.format}, as others are")
            # With several labels a text, nothing else would show that a shard lacks them all.
            differs = shard.columns.is_listed(shard.columns.label) != self.has_labels
            if differs and self._request.training and not self._request.skip_unlabelled:
                raise ValueError(
                    f"{self.name}: only some files have labels, and {shard.source.name} differs "
                    "from the first. To learn from those that do, pass `skip_unlabelled=True`"
                )
            own = self._kept(shard)
            kept = [own.get(key, Field(key[0], None)) for key in self._kept_keys]
            for batch in shard.batches(kept, done, skip):
                done = batch.rows.stop - 1
                if batch.rows:
                    names = (batch.names or [""] * len(batch)) if self.has_names else None
                    share = min((read + shard.source.position) / total, 1.0)
                    yield replace(batch, names=names, share=share)
            read += shard.source.stored_size

    def __iter__(self) -> Iterator[Record]:
        for batch in self.batches():
            kept = zip(*batch.kept, strict=True) if batch.kept else repeat(())
            names = batch.names or repeat("")
            yield from map(Record, batch.rows, batch.texts, batch.labels, kept, names)

    def shards(self) -> list["Reader"]:
        """A reader for each file, with this one's columns. It can be pickled, and opens nothing."""
        readers = [copy.copy(self) for _ in self._sources]
        for reader, source in zip(readers, self._sources, strict=True):
            reader.name, reader._sources = (
                source.name,
                [replace(source, path=source.path.absolute())],
            )
        return readers

    def keeping(self, keep: Sequence[str] | Literal[True]) -> "Reader":
        """A reader of the same input that keeps these columns, or with True all of them."""
        return Reader(self.name, self._sources, replace(self._request, keep=keep))

    @property
    def paths(self) -> list[Path]:
        """Every file that is read."""
        lists = ((s.path, [""] if s.files is None else s.files) for s in self._sources)
        return [path / file for path, files in lists for file in files]

    def fingerprint(self) -> str:
        """Equal for two readers only if they give the same rows."""
        how = [(s.suffix, s.format, s.encoding, s.files, s.partition) for s in self._sources]
        found = self._first and (self._first.columns.texts, self._first.columns.label)
        return ascii((digest_files(self.paths), how, self._request, self.format, found))

    def where(self, row: int) -> str:
        """A row as messages name it. Finding its file and line takes a pass over the input."""
        places = chain.from_iterable(shard.places() for shard in self._shards())
        return next(islice(places, row - 1, None))

    def why_no_labels(self) -> str:
        """The message for an input that was needed with labels and has none."""
        if self._why_no_labels:
            return f"{self.name} has no labels: {self._why_no_labels}"
        if self._first and not (self.has_labels and "." not in (self._request.label or "")):
            return self._first.columns.missing(self._request.label or "label", "label_column")
        return f"{self.name} has no labels: no row has both a text and a label"


@contextmanager
def open_table(
    path: Paths,
    *,
    text_column: Column | Sequence[Column] | None = None,
    label_column: Column | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    classes: Iterable[Any] | None = None,
    lines: bool = False,
    **options: Any,
) -> Iterator[Reader]:
    """Open a table without holding it in memory. `read_table` and `Request` explain the options.

    `classes` are the labels of the model that the rows are for. With `lines`, every line gives one
    row, even a line that cannot be read.
    """
    if lines:
        input_format, options["skip_bad_rows"] = "lines", True
    if input_format is not None and input_format not in FORMATS:
        raise ValueError(f"`input_format` is one of {', '.join(FORMATS)}, not {input_format!r}")
    texts = [text_column] if isinstance(text_column, Column) else text_column or []
    label = None if label_column is None else str(label_column)
    find = None if classes is None else class_finder(classes)
    request = Request(tuple(map(str, texts)), label, find, **options)
    paths = [os.fspath(p) for p in ([path] if isinstance(path, str | os.PathLike) else path)]
    if not paths:
        raise ValueError("no file is named")
    common, sources = Source(Path(), "", encoding, input_format), []
    with ExitStack() as stack:
        for name in paths:
            stored = stack.enter_context(stored_copy(name)) if is_stream(name) else Path(name)
            source = replace(common, path=stored, name="standard input" if name == "-" else name)
            sources += folder_sources(source, request) if stored.is_dir() else [source]
        name = "standard input" if paths[0] == "-" else paths[0]
        yield Reader(name + f" and {len(paths) - 1:,} more" * (len(paths) > 1), sources, request)
