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

from fastncd._texts import MAX_TEXT_BYTES

_BLOCK = 1 << 18
_TEXT_BLOCK = 1 << 14
_GZIP = b"\x1f\x8b"
_MARKS = (b"\xff\xfe", b"\xfe\xff")
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|([^\0]\0){4}|(\0[^\0]){4}")
_NON_LATIN = re.compile(rb"[\x80-\xff]{4}")
# What spreadsheets and editors save. Rarer encodings win a guess by chance more often than
# by right, and are left to --encoding.
_USUAL = (
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "iso8859-2", "koi8-r"),
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5", "euc-jp"),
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


def _lost(data: bytes, encoding: str = "utf-8") -> int:
    """How many bytes of `data` are not valid in the encoding."""
    return len(data) - len(data.decode(encoding, "ignore").encode(encoding))


def _sample(block: bytes) -> bytes:
    """What to guess an encoding from; nothing if `block` is UTF-8, even if only in part.

    A guess would garble every sound line of such a file. Decoding names the unsound one.
    """
    if not _lost(block):
        return b""
    lines = [line for line in block.splitlines() if not line.isascii()]
    sound = sum(3 * _lost(line) <= _lost(line, "ascii") for line in lines)
    # Among much English, a few lines in another script would be outvoted.
    return b"" if 4 * sound >= len(lines) else b"\n".join(filter(_NON_LATIN.search, lines)) or block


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
        """UTF-8 if the file is that; else the encoding that was asked for, or chardet's guess."""
        wide = _WIDE.match(self.head)
        if self._encoding is not None and not self.head.startswith(_MARKS):
            try:
                "".encode(self._encoding)
            except LookupError:
                raise ValueError(f"--encoding {self._encoding} is not a text encoding") from None
            # One option serves all of a command's files, and some of them may not need it.
            verdicts = (not _lost(block) for block in self._non_ascii_blocks())
            return (
                "utf-8" if not wide and next(verdicts, False) and all(verdicts) else self._encoding
            )
        sample = self.head if wide else _sample(next(self._non_ascii_blocks(), b""))
        if not sample:
            return "utf-8"

        import chardet

        guess = chardet.detect(sample, include_encodings=_USUAL, prefer_superset=True)["encoding"]
        if guess is None:
            raise ValueError(f"{self.name} is neither text nor a kind of table that fastncd reads")
        if not guess.lower().startswith("utf"):
            self.notes.append(f"{self.name} is not UTF-8; read as {guess} (see --encoding)")
        return guess

    def _non_ascii_blocks(self) -> Iterator[bytes]:
        with self.open() as file:
            while block := file.read(_BLOCK):
                if not block.isascii():
                    yield block + file.readline(MAX_TEXT_BYTES)

    def lines(self, newline: str = "") -> Iterator[str]:
        """The lines with their ends, which are `newline`, or by default any of the three kinds."""
        return chain.from_iterable(io.StringIO(block, newline) for block in self.blocks(newline))

    def blocks(self, newline: str = "") -> Iterator[str]:
        """The text, in pieces that end where a line does."""
        try:
            yield from self._blocks(newline, "strict")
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
