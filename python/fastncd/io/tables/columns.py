"""The rule that finds a table's text, label and kept columns."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fastncd.io.tables.cells import fold
from fastncd.io.tables.layout import Chunk, RawTable, Request
from fastncd.io.tables.nested import follow, paths_in
from fastncd.io.tables.source import Source
from fastncd.reporting.wording import listed


class Field(NamedTuple):
    """A column and a path into its cells. With no column, the shard's partition has the cell."""

    name: str
    column: int | None
    path: tuple[str, ...] = ()


class Columns:
    """The fields of one file that a request needs."""

    label: Field | None = None

    def __init__(self, raw: RawTable, source: Source, request: Request) -> None:
        self._raw, self._source, self.width = raw, source, len(raw.columns)
        texts, label = ((), None) if raw.fixed else (request.text, request.label)
        self.texts = [self.need(text, "text_column") for text in texts or ["text"] * raw.named]
        # A file to predict may well lack the label column that the training file has.
        self.label = self.find(label or "label")
        if not raw.named:
            self._by_position(label is None)
        if self.label in self.texts:
            if label is not None or (request.training and self.width > 1):
                raise ValueError(f"{source.name}: the label column is also a text column")
            self.label = None
        self.label = self.label if request.labels else None

    def kept(self, keep: Sequence[str] | bool, needed: bool) -> list[Field]:
        """The fields that `keep` names, or all. A missing one is an error if they are `needed`."""
        if isinstance(keep, bool):
            own = self._raw.columns[: self.width]
            added = (Field(name, None) for name in self._source.partition if name not in own)
            return [*map(Field, own, range(self.width)), *added]
        names = (n for name in keep for n in ([name] if self._position(name) else name.split(",")))
        found = (self.need(name, "keep") if needed else self.find(name) for name in names)
        return [*dict.fromkeys(filter(None, found))]

    def kind(self, field: Field) -> Any:
        """A field's type, as the writers take it."""
        if field.column is None or field.path:
            return "any" if field.path else "text"
        return (
            self._raw.kinds if isinstance(self._raw.kinds, str) else self._raw.kinds[field.column]
        )

    def is_listed(self, field: Field | None) -> bool:
        """Whether the header or the first records have the field's column."""
        return field is not None and (field.column or 0) < self.width

    def chunks(self, fields: Sequence[Field]) -> Iterator[Chunk]:
        """A new pass over the file, with one column for each field."""
        for chunk in self._raw.chunks([field.column or 0 for field in fields]):
            columns = list(chunk.columns)
            for i, field in enumerate(fields):
                if field.column is None:
                    columns[i] = [self._source.partition.get(field.name)] * len(chunk.places)
                elif field.path:
                    columns[i] = [follow(c, field.path, field is self.label) for c in columns[i]]
            yield chunk._replace(columns=columns)

    def _by_position(self, needs_label: bool) -> None:
        width, taken = self.width, (*self.texts, self.label)
        free = [f for f in map(Field, self._raw.columns, range(width)) if f not in taken]
        if needs_label and len(free) > (not self.texts) and (width == 2 or free[0].column == 0):
            self.label = free.pop(0)
        if not self.texts and len(free) != 1:
            raise ValueError(
                f"{self._source.name} has {width} columns and no header: give the number of the "
                "text's column with `text_column`"
            )
        self.texts = self.texts or free

    def _position(self, name: str) -> list[int]:
        columns = self._raw.columns
        exact = [i for i, column in enumerate(columns) if column == name]
        found = exact or [i for i, column in enumerate(columns) if fold(column) == fold(name)]
        if len(found) > 1:
            raise ValueError(
                f"{self._source.name} has {len(found)} columns named {name!r}: give one by its "
                f"number, {' or '.join(str(i + 1) for i in found)}, to `text_column` or "
                "`label_column`"
            )
        if not found and name.isdecimal() and 1 <= int(name) <= self.width:
            return [int(name) - 1]
        return found

    def find(self, name: str) -> Field | None:
        """The field of a name, a path or a number, if the table has it or may have it later."""
        columns, steps = self._raw.columns, name.removeprefix(self._raw.prefix).split(".")
        for count in range(len(steps), 0, -1):
            for column in self._position(".".join(steps[:count])):
                path = tuple(steps[count:])
                return Field(".".join([columns[column], *path]), column, path)
        for key in self._source.partition:
            if fold(key) == fold(name):
                return Field(key, None)
        if not self._raw.sparse:
            return None
        columns.append(steps[0])
        return Field(".".join(steps), len(columns) - 1, tuple(steps[1:]))

    def need(self, name: str, argument: str) -> Field:
        """As `find`, but a field that no row has is an error."""
        field, fault = self.find(name), None
        if field and (not field.path and self.is_listed(field)):
            return field
        for chunk in self.chunks([field]) if field else ():
            if field and any(cell is not None for cell in chunk.columns[0]):
                return field
            for position, cause in chunk.faults.items():
                fault = fault or f"{self._source.name}, line {chunk.places[position]}: {cause}"
        if field and not (self.width or fault):
            return field
        raise ValueError(fault if fault and not self.width else self.missing(name, argument))

    def missing(self, name: str, argument: str) -> str:
        """The message for a column that is not there."""
        hints = (self._raw.hint * (not self._raw.fixed), self._source.hint)
        lack = f"{self._source.name} has no column {name!r}"
        return ". ".join(filter(None, [lack, self.choices(argument), *hints]))

    def choices(self, argument: str) -> str:
        """The columns and paths that would work, going by the first rows."""
        names = self._raw.columns[: self.width]
        if self._raw.kinds != "text" and names:
            chunk = next(iter(self._raw.chunks(range(self.width))), Chunk((), [()] * len(names)))
            sample = zip(names, chunk.columns, strict=True)
            found = ([p for c in cells[:99] for p in paths_in(c, n)] or [n] for n, cells in sample)
            names = [self._raw.prefix + path for paths in found for path in paths]
        return f"Its columns are: {listed(names, 30) or 'none'}. Choose one with `{argument}`"
