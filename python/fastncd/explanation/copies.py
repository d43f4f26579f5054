"""What the compressor copies when it meets two texts, read from the crate's LZ77 parser."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastncd import _native
from fastncd.distance.pairwise import compressed_length
from fastncd.reporting.elements import Element, Line, TextTable
from fastncd.reporting.wording import counted

from .characters import byte_offsets, can_split, decode

#: Each text of a pair is parsed up to this size. Parsing and marking 8 MiB takes a few seconds.
MAX_PAIR_TEXT = 8 << 20
# The detail view lists this many symbols, which is more than one DEFLATE block holds.
_MAX_LISTED = 20_000
_MAX_QUOTED = 40


class Symbol(NamedTuple):
    """One step of a parse, in bytes of the joined pair."""

    start: int
    length: int
    #: How far back the copied bytes lie; 0 for a literal.
    distance: int
    #: The length of the Huffman code; for a reference, of its two codes together.
    code_bits: float
    extra_bits: int


class Passage(NamedTuple):
    """Text that was copied from one text of a pair to the other, in characters of each."""

    text: str
    query_start: int
    neighbor_start: int


@dataclass(frozen=True)
class Pair:
    """A query and a neighbour as the compressor saw them. It is parsed on first use.

    Attributes
    ----------
    query_first : bool
        Which text comes first, and so is the one copied from.
    compressor, level
        As in `fastncd.cdist`. A function has no parse to show, so "lz77" stands in for one.
    """

    query: bytes = field(repr=False)
    neighbor: bytes = field(repr=False)
    separator: bytes
    query_first: bool
    compressor: str
    level: int | None = None

    @property
    def data(self) -> bytes:
        """The joined bytes."""
        return self.separator.join((self.query, self.neighbor)[:: 1 if self.query_first else -1])

    @property
    def is_own_parse(self) -> bool:
        """Whether the symbols are the compressor's own. If not, the lz77 parse stands in."""
        return self._parse.is_own

    @property
    def block(self) -> str:
        """The kind of DEFLATE's blocks (dynamic, fixed, stored or mixed), or else "lz77"."""
        kinds = set(self._parse.blocks)
        return "mixed" if len(kinds) > 1 else next(iter(kinds), "lz77")

    @property
    def symbols(self) -> list[Symbol]:
        """The literals and references, which cover `data` from end to end."""
        return self._first_symbols(None)

    @property
    def overhead_bits(self) -> float:
        """All that is not a symbol: headers, code tables, the ends of blocks and padding."""
        return self._parse.overhead_bits

    @property
    def total_bits(self) -> float:
        """The symbols and the overhead. Unless `block` is "lz77", this is 8 times the length."""
        return float(self._parse.code_bits.sum() + self._tokens[:, 3].sum() + self.overhead_bits)

    @cached_property
    def passages(self) -> list[Passage]:
        """What the second text copies from the first, in whole characters and in its own order."""
        first, second = (self.query, self.neighbor)[:: 1 if self.query_first else -1]
        start, length, distance, _ = self._tokens[self._tokens[:, 2] > 0].T
        # A reference may cross the boundary between the texts at either end. Only the part that is
        # read from the first text and written to the second is kept.
        seam = len(first) + len(self.separator)
        begin, end = np.maximum(start, seam), np.minimum(start + length, len(first) + distance)

        source, target = decode(first), decode(second)
        sources, targets = byte_offsets(source), byte_offsets(target)
        spans = np.column_stack(
            [
                sources.searchsorted(begin - distance),
                targets.searchsorted(begin - seam),
                targets.searchsorted(end - seam, side="right") - 1,
            ]
        )
        passages = []
        for origin, at, stop in spans[begin < end].tolist():
            shift = origin - at
            while at < stop and not (can_split(target, at) and can_split(source, at + shift)):
                at += 1
            while at < stop and not (can_split(target, stop) and can_split(source, stop + shift)):
                stop -= 1
            # The same bytes read as other characters only where a text is not UTF-8.
            if at < stop and source.startswith(target[at:stop], at + shift):
                places = (at + shift, at) if self.query_first else (at, at + shift)
                passages.append(Passage(target[at:stop], *places))
        return passages

    @cached_property
    def _parse(self) -> _native.Parse:
        return _native.parse(self.data, self.compressor, self.level)

    @property
    def _tokens(self) -> NDArray[np.int64]:
        """A row for each symbol: its start, length, distance and extra bits."""
        return self._parse.tokens.reshape(-1, 4)

    def _first_symbols(self, count: int | None) -> list[Symbol]:
        start, length, distance, extra = self._tokens[:count].T.tolist()
        code = self._parse.code_bits[:count].tolist()
        return list(map(Symbol, start, length, distance, code, extra))

    def listing(self, full: bool) -> Iterator[Element]:
        """The detail view: each symbol with its bits, and their sum."""
        data, tokens, total = self.data, self._tokens, self.total_bits
        shown = self._first_symbols(None if full else _MAX_LISTED)
        rows = [
            (
                str(start),
                f"({distance}, {length})" if distance else "literal",
                _bits(code),
                _bits(extra),
                _quoted(data, start, length),
            )
            for start, length, distance, code, extra in shown
        ]
        header = "byte", "(distance, length)", "code bits", "extra bits", "text"
        yield TextTable([header, *rows], "><>><")
        if len(shown) < len(tokens):
            yield Line(f"{len(tokens) - len(shown):,} more symbols are counted but not listed.")
        parts = f"{_bits(total - self.overhead_bits)} bits of symbols"
        overhead = _bits(self.overhead_bits)
        if self.block == "lz77":
            name, size = "lz77", f"{_bits(total)} bits"
            parts += f", each priced by how often it occurs, + {overhead} fixed"
        else:
            name, size = self.compressor, f"{_bits(total)} bits = {total / 8:.0f} bytes"
            blocks = counted(len(self._parse.blocks), f"{self.block} block")
            parts += f" ({blocks}) + {overhead} of headers and padding"
            if name == "auto" and 8 * compressed_length(data, compressor="gzip") == total:
                name = "gzip"
        yield Line(f"{parts} = {size}, the pair's {name} length.", "code")


def _bits(count: float) -> str:
    return f"{count:.0f}" if count == int(count) else f"{count:.2f}"


def _quoted(data: bytes, start: int, length: int) -> str:
    text = data[start : start + length].decode(errors="backslashreplace")
    if length == 1 and not (whole := decode(data[start : start + 4])[0]).isascii():
        return f'"{text}" begins {whole}' if whole.isprintable() else f'"{text}"'
    return f'"{text}"' if len(text) <= _MAX_QUOTED else f'"{text[:_MAX_QUOTED]}"...'
