"""A file as bytes and as lines: decompressed, decoded, and readable more than once."""

import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

import chardet

from fastncd._base.texts import MAX_TEXT_BYTES

_BLOCK = 1 << 18
_TEXT_BLOCK = 1 << 14
_GZIP = b"\x1f\x8b"
# A line without these reads alike in every encoding, and would only dilute the evidence.
_TELLING = re.compile(rb"[\0\x80-\xff]")
# What spreadsheets and editors save. Rarer encodings win a guess by chance more often than
# by right, and are left to --encoding.
_USUAL = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, *range(1250, 1258))),
    *("mac-roman", "iso8859-2", "koi8-r", "gb18030", "big5", "euc-jp"),
)


def digest_files(paths: Iterable[Path]) -> str:
    """A digest of the files' contents."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(_BLOCK):
                digest.update(block)
            digest.update(b"%d" % file.tell())
    return digest.hexdigest()


class Source:
    """One file, and the remarks made while reading it.

    `name` is what the user called the file, which for a pipe is not where it is kept.
    """

    def __init__(self, path: Path, name: str, encoding: str | None, notes: list[str]) -> None:
        self.path, self.name, self.notes = path, name, notes
        self._encoding = encoding
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        with path.open("rb") as file:
            self._compressed = file.read(2) == _GZIP
        with self.open() as file:
            self.head: bytes = file.read(_BLOCK)

    @contextmanager
    def open(self) -> Iterator[IO[Any]]:
        """The file's bytes, decompressed."""
        try:
            opener: Any = gzip.open if self._compressed else open
            with opener(self.path, "rb") as file:
                yield file
        except EOFError:
            raise ValueError(f"{self.name} is cut short (truncated): get it again") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{self.name} is a damaged gzip file: {error}") from None

    @cached_property
    def encoding(self) -> str:
        """The encoding that was asked for, or else chardet's guess."""
        if self._encoding is not None:
            return self._encoding
        evidence = self._evidence()
        guess = chardet.detect(evidence, include_encodings=_USUAL, prefer_superset=True)
        name = guess["encoding"] or "utf-8"
        if name.lower().startswith("utf"):
            return name
        # One stray byte must not garble a UTF-8 file. Decoding will refuse its line.
        decoded = evidence.decode(errors="replace")
        if sum(not letter.isascii() for letter in decoded) > 2 * decoded.count("\ufffd"):
            return "utf-8"
        self.notes.append(f"{self.name} is not UTF-8; read as {name} (see --encoding)")
        return name

    def _evidence(self) -> bytes:
        """The telling lines of the first block that has any."""
        with self.open() as file:
            while block := file.read(_BLOCK) + file.readline(_BLOCK):
                if not block.isascii() or b"\0" in block:
                    return b"".join(filter(_TELLING.search, block.splitlines(keepends=True)))
        return b""

    def lines(self, newline: str = "") -> Iterator[str]:
        """The lines with their ends, which are `newline`, or by default any of the three kinds."""
        return chain.from_iterable(io.StringIO(block, newline) for block in self.blocks(newline))

    def blocks(self, newline: str = "") -> Iterator[str]:
        """The text, in pieces that end where a line does."""
        try:
            yield from self._blocks(newline, "strict")
        except LookupError:
            raise ValueError(f"--encoding {self.encoding} is not a text encoding") from None
        except UnicodeError:
            number = 1
            # A missing byte-order mark is an error even where bad bytes are replaced.
            with suppress(UnicodeError):
                for block in self._blocks(newline, "replace"):
                    before, mark, _ = block.partition("\ufffd")
                    number += before.count("\n")
                    if mark:
                        break
            raise ValueError(
                f"{self.name}, line {number}: not valid {self.encoding}. Mend the line, or "
                "name the file's encoding with --encoding"
            ) from None

    def _blocks(self, newline: str, errors: str) -> Iterator[str]:
        encoding = self.encoding
        with self.open() as file, io.TextIOWrapper(file, encoding, errors, newline) as text:
            block = text.read(_TEXT_BLOCK).removeprefix("\ufeff")
            while block:
                rest = text.readline(MAX_TEXT_BYTES + 1)
                if len(rest) > MAX_TEXT_BYTES:
                    raise ValueError(f"{self.name} has a line over {MAX_TEXT_BYTES >> 20} MiB")
                yield block + rest
                block = text.read(_TEXT_BLOCK)

    def bare_lines(self) -> Iterator[str]:
        """The lines without their ends. A lone CR ends a line only in a file that has no LF."""
        only_cr = b"\r" in self.head and b"\n" not in self.head
        return (line.rstrip("\r\n") for line in self.lines("" if only_cr else "\n"))
