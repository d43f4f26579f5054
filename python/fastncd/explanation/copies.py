"""What the compressor copies when it meets two texts, read from the crate's LZ77 parser."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastncd import _native

from .characters import byte_offsets, can_split, decode
from .layout import Block, Line, Table

# The bytes that each format wraps around DEFLATE. The parser counts gzip's.
WRAPPERS = {"gzip": 18, "zlib": 6, "deflate": 0}
# More than a DEFLATE block holds, so that an exact parse is always listed whole.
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
    codec : str
        The format whose bits are wanted: gzip, zlib, deflate or lz77.
    """

    query: bytes = field(repr=False)
    neighbor: bytes = field(repr=False)
    separator: bytes
    query_first: bool
    codec: str

    @property
    def data(self) -> bytes:
        """The joined bytes."""
        return self.separator.join((self.query, self.neighbor)[:: 1 if self.query_first else -1])

    @property
    def block(self) -> str:
        """DEFLATE's kind of block (dynamic, fixed or stored), or "lz77" for the lz77 parse.

        The latter stands in whenever the kernel did not measure the pair.
        """
        return self._parse.block

    @property
    def symbols(self) -> list[Symbol]:
        """The literals and references, which cover `data` from end to end."""
        return list(map(Symbol._make, self._parse.tokens))

    @property
    def overhead_bits(self) -> float:
        """All that is not a symbol: headers, code tables, the end of the block and padding."""
        unused = 0 if self.block == "lz77" else WRAPPERS["gzip"] - WRAPPERS[self.codec]
        return self._parse.overhead_bits - 8 * unused

    @property
    def total_bits(self) -> float:
        """The symbols and the overhead. Unless `block` is "lz77", this is 8 times the length."""
        return sum(token[3] + token[4] for token in self._parse.tokens) + self.overhead_bits

    @cached_property
    def passages(self) -> list[Passage]:
        """What the second text copies from the first, in whole characters and in its own order."""
        first, second = (self.query, self.neighbor)[:: 1 if self.query_first else -1]
        copies = np.array([token[:3] for token in self._parse.tokens if token[2]], np.int64)
        start, length, distance = copies.reshape(-1, 3).T
        # A reference may run over the seam at either end. Keep what is read from the first text
        # and written to the second.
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
        return _native.parse(self.data, self.codec != "lz77")

    def listing(self, full: bool) -> Iterator[Block]:
        """The detail view: each symbol with its bits, and their sum."""
        data, tokens, total = self.data, self._parse.tokens, self.total_bits
        shown = tokens if full else tokens[:_MAX_LISTED]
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
        yield Table(header, "><>><", rows)
        if len(shown) < len(tokens):
            yield Line(f"{len(tokens) - len(shown):,} more symbols are counted but not listed.")
        parts = f"{_bits(total - self.overhead_bits)} bits of symbols"
        if self.block != "lz77":
            yield Line(
                f"{parts} ({self.block} block) + {_bits(self.overhead_bits)} of headers and padding"
                f" = {_bits(total)} bits = {total / 8:.0f} bytes, the pair's {self.codec} length."
            )
        else:
            yield Line(
                f"{parts}, each priced by how often it occurs, + {_bits(self.overhead_bits)} fixed"
                f" = {_bits(total)} bits, the pair's lz77 length."
            )


def _bits(count: float) -> str:
    return f"{count:.0f}" if count == int(count) else f"{count:.2f}"


def _quoted(data: bytes, start: int, length: int) -> str:
    text = data[start : start + length].decode(errors="backslashreplace")
    if length == 1 and not (whole := decode(data[start : start + 4])[0]).isascii():
        return f'"{text}" begins {whole}' if whole.isprintable() else f'"{text}"'
    return f'"{text}"' if len(text) <= _MAX_QUOTED else f'"{text[:_MAX_QUOTED]}"...'
