"""One file's cells as checked texts and labels."""

import codecs
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, filterfalse, islice
from typing import Any

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables.cells import joined_text
from fastncd.io.tables.columns import Columns, Field
from fastncd.io.tables.formats import open_raw
from fastncd.io.tables.labels import label_list, row_label
from fastncd.io.tables.layout import Request
from fastncd.io.tables.rows import Batch
from fastncd.io.tables.source import Source

_BATCH_ROWS = 8192
# Prodigy keeps the label that it proposed, and puts the annotator's verdict in the column "answer".
_REFUSALS = ("reject", "ignore")
_VERDICTS = ("accept", *_REFUSALS, "", None)


class Shard:
    """An opened file whose columns have been found."""

    def __init__(self, source: Source, request: Request) -> None:
        self.source, self._request = source, request
        self.raw = raw = open_raw(source, request)
        self.columns = columns = Columns(raw, source, request)
        needs_labels = request.header or request.training or request.find_class
        if needs_labels and columns.label and not (raw.named or request.text or request.label):
            self._check_order()

    def batches(self, kept: Sequence[Field] = (), done: int = 0, skip: int = 0) -> Iterator[Batch]:
        """The rows, numbered on from `done`, that come after row `skip`.

        A batch that lies wholly before that row is empty, and its `rows` still count on.
        """
        texts, label, raw = self.columns.texts, self.columns.label, self.raw
        extra = {"label": label} if label else {}
        if label and "answer" in raw.columns and "answer" not in (f.name for f in [label, *texts]):
            extra["answer"] = Field("answer", raw.columns.index("answer"))
        if raw.name_column is not None:
            extra["name"] = Field("name", raw.name_column)
        before = done
        for chunk in self.columns.chunks([*texts, *extra.values(), *kept]):
            rows = range(done + 1, (done := done + len(chunk.places)) + 1)
            if done <= skip:
                yield Batch(range(done + 1, done + 1), [], [])
                continue
            cells: list[Any] = list(chunk.columns)
            faults, named = dict(chunk.faults), dict(zip(extra, cells[len(texts) :], strict=False))
            strings = self._texts(cells[: len(texts)], faults, rows.start - before)
            labels = self._labels(named, faults) if label else [""] * len(rows)
            messages = {}
            for i, cause in sorted(faults.items()):
                place = f"{raw.unit} {chunk.places[i]}" if raw.unit else f"row {rows[i] - before}"
                messages[rows[i]] = f"{self.source.name}, {place}: {cause}"
                strings[i] = labels[i] = ""
                if rows[i] > skip and not self._request.skip_bad_rows:
                    remedy = ". To go on without such rows, pass `skip_bad_rows=True`"
                    offered = self._request.skip_bad_rows is False
                    raise ValueError(messages[rows[i]] + remedy * offered)
            lines = chunk.lines if self._request.verbatim else None
            rest = cells[len(texts) + len(extra) :]
            batch = Batch(rows, strings, labels, named.get("name"), rest, lines, messages)
            for start in range(max(skip + 1 - rows.start, 0), len(rows), _BATCH_ROWS):
                yield batch[start : start + _BATCH_ROWS]

    def places(self) -> Iterator[str]:
        """Each row as messages name it."""
        places = (place for chunk in self.raw.chunks([0]) for place in chunk.places)
        for row, place in enumerate(places, 1):
            yield f"{self.source.name}, row {row}" + f" ({self.raw.unit} {place})" * bool(
                self.raw.unit
            )

    def _texts(self, columns: list[list[Any]], faults: dict[int, str], first: int) -> list[Any]:
        texts = list(columns[0])
        if self._request.binary and self.raw.format == "files":
            return ["" if text.isspace() or not text else text for text in texts]
        if columns[1:] or {*map(type, texts)} != {str} or any(map(str.isspace, texts)):
            texts = _converted(self._text, zip(*columns, strict=True), faults)
        with suppress(UnicodeEncodeError):
            # Any encoder fails on a lone surrogate, and that of UTF-16 is the fastest.
            deque(map(codecs.utf_16_le_encode, filterfalse(str.isascii, texts)), maxlen=0)
            if 4 * max(map(len, texts), default=0) <= MAX_TEXT_BYTES:
                return texts
        return _converted(lambda pair: self._encodable(*pair), enumerate(texts, first), faults)

    def _text(self, cells: Sequence[Any]) -> str:
        if dict in map(type, cells):
            raise ValueError(f"the text is an object. {self._choices}")
        # A path that goes through a list finds several pieces of text.
        pairs = zip(self.columns.texts, cells, strict=True)
        return joined_text([*chain(*(c if f.path and type(c) is list else [c] for f, c in pairs))])

    @cached_property
    def _choices(self) -> str:
        return self.columns.choices("text_column")

    def _encodable(self, row: int, text: str) -> str:
        try:
            size = len(text.encode())
        except UnicodeEncodeError:
            self.source.note(
                f"{self.source.name}, row {row} holds half of a character, such as an emoji that "
                "was cut in two (a lone surrogate), and counts as a row with no text",
                kind="lone surrogate",
            )
            return ""
        if size > MAX_TEXT_BYTES:
            raise ValueError(f"the text is over {MAX_TEXT_BYTES >> 20} MiB, the limit")
        return text

    def _labels(self, named: dict[str, Any], faults: dict[int, str]) -> list[Any]:
        cells, separator = named["label"], self._request.label_separator
        if names := self.raw.class_names.get(self.columns.label.name if self.columns.label else ""):
            cells = _converted(partial(_class_name, names), cells, faults)
        convert = partial(row_label, separator=separator)
        if {*map(type, cells)} - {type(None)} in ({str}, {int}, set()) and not separator:
            labels = [*map({cell: convert(cell) for cell in set(cells)}.__getitem__, cells)]
        else:
            labels = _converted(convert, cells, faults)
        if "answer" in named and all(verdict in _VERDICTS for verdict in named["answer"]):
            pairs = zip(labels, named["answer"], strict=True)
            return [None if verdict in _REFUSALS else label for label, verdict in pairs]
        return labels

    def _check_order(self) -> None:
        """Refuse a headerless file whose first column is plainly the texts, or row numbers."""
        pairs = (zip(batch.texts, batch.labels, strict=True) for batch in self.batches())
        first = [pair for pair in islice(chain.from_iterable(pairs), 1000) if pair[0]]
        texts, labels = [text for text, _ in first], {*chain(*(label_list(c) for _, c in first))}
        if not labels or any(map(self._request.knows, labels)):
            return
        ids_first = len(labels) == len(texts) > 3 and all("\t" in text for text in texts)
        longer = max(map(len, labels)) > max(map(len, texts))
        known_second = 2 * sum(map(self._request.knows, texts)) > max(len(texts), 2)
        if ids_first or known_second or (longer and len(labels) > max(len(set(texts)), 2)):
            raise ValueError(
                f"{self.source.name} has no header, and its labels are not in the first column. "
                "Give the columns' numbers with `label_column` and `text_column`"
            )


def _class_name(names: list[str], cell: Any) -> Any:
    if isinstance(cell, list):
        return [_class_name(names, number) for number in cell]
    if isinstance(cell, int) and cell >= len(names):
        raise ValueError(f"the label is {cell}, and the file names only {len(names)} classes")
    # Hugging Face marks a row with no label by -1.
    return cell if not isinstance(cell, int) else names[cell] if cell >= 0 else None


def _converted(
    convert: Callable[[Any], Any], cells: Iterable[Any], faults: dict[int, str]
) -> list[Any]:
    """Each cell converted. One that cannot be is empty, and its cause is added to `faults`."""
    done, results = list[Any](), map(convert, cells)
    while True:
        try:
            done.extend(results)
            return done
        except ValueError as error:
            faults.setdefault(len(done), str(error))
            done.append("")
