"""A file as bytes and as lines: decompressed, decoded, and readable more than once."""

import hashlib
import io
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from fastncd import _native
from fastncd._base.atomic import PathLike
from fastncd._base.texts import MAX_TEXT_BYTES

_BYTE_BLOCK = 1 << 14
_TEXT_BLOCK = 1 << 17
# The web's names for these encodings mean supersets, which Python knows by other names.
_PYTHON_NAMES = {
    "Big5": "cp950",
    "EUC-KR": "cp949",
    "GBK": "gb18030",
    "Shift_JIS": "cp932",
    "windows-874": "cp874",
}


def digest_files(paths: Iterable[Path]) -> str:
    """A digest of the files' contents."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 18):
                digest.update(block)
            digest.update(b"%d" % file.tell())
    return digest.hexdigest()


@contextmanager
def stored_copy(stream: PathLike) -> Iterator[Path]:
    """A temporary copy of a pipe's contents, because a table is read more than once."""
    with ExitStack() as stack:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fastncd-")), "input")
        pipe = sys.stdin.buffer if str(stream) == "-" else stack.enter_context(open(stream, "rb"))
        with copy.open("wb") as file:
            # After a short read, asking for more would make a terminal wait for a second Ctrl-D.
            while block := pipe.read1(1 << 20):  # type: ignore[union-attr]
                file.write(block)
        yield copy


@dataclass
class Source:
    """One file, or one `member` of a ZIP file. `name` is what the user called it."""

    path: Path
    name: str
    encoding: str | None
    notes: list[str]
    member: str | None = None

    def note(self, text: str) -> None:
        """Remark on the file once, however many passes find the same thing."""
        if text not in self.notes[-100:]:
            self.notes.append(text)

    @property
    def suffix(self) -> str:
        """The extension in lower case, not counting that of a compressor."""
        return Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", (self.member or self.name).lower())).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes. A library's failure to read them becomes a ValueError."""
        with ExitStack() as stack:
            file: Any = stack.enter_context(self.path.open("rb"))
            # Without a name xopen goes by content, as it must for a .gz that a browser unpacked.
            file.raw.name = ""
            try:
                file = stack.enter_context(xopen(file, "rb", threads=0))
                if self.member is not None:
                    file = stack.enter_context(zipfile.ZipFile(file).open(self.member))
                yield file
            except EOFError:
                raise ValueError(f"{self.name} is cut short (truncated): get it again") from None
            except Exception as error:  # Each decompressor and parser has its own error types.
                if type(error) in (ValueError, MemoryError):
                    raise
                raise ValueError(f"{self.name} is damaged or cut short: {error}") from None

    @cached_property
    def _codec(self) -> str:
        if self.encoding is not None:
            return self.encoding
        with self.open() as file:
            guess = _native.guess_encoding(iter(lambda: file.read(_BYTE_BLOCK), b""))
        return _PYTHON_NAMES.get(guess, guess.lower())

    def blocks(self, newline: str = "") -> Iterator[str]:
        """The text, in pieces that end at a `newline`, by default at any of the three kinds."""
        unchecked = self.encoding is None and not self._codec.startswith("utf")
        with self._text(newline, "strict") as text:
            try:
                block = text.read(_TEXT_BLOCK).removeprefix("\ufeff")
                while block:
                    rest = text.readline(MAX_TEXT_BYTES + 1)
                    if len(rest) > MAX_TEXT_BYTES:
                        raise ValueError(f"{self.name} has a line over {MAX_TEXT_BYTES >> 20} MiB")
                    block += rest
                    if unchecked and not block.isascii():
                        unchecked = False
                        self._quote_passage(block)
                    yield block
                    block = text.read(_TEXT_BLOCK)
            except UnicodeError:
                raise ValueError(
                    f"{self.name}, line {self._undecodable_line()}: not valid {self._codec}. "
                    "Mend the line, or name the file's encoding with `encoding`"
                ) from None

    @cached_property
    def head(self) -> str:
        """The start of the text, from which its format is recognised."""
        return next(self.blocks(), "")[: 8 * _TEXT_BLOCK]

    def line_blocks(self) -> Iterator[list[str]]:
        """Lists of lines without their ends. A lone CR ends a line only in a file with no LF."""
        end = "\r" if "\r" in self.head.rstrip() and "\n" not in self.head else "\n"
        for block in self.blocks(end):
            lines = block.removesuffix(end).split(end)
            yield [line.strip("\r") for line in lines] if "\r" in block else lines

    @cached_property
    def first_lines(self) -> list[str]:
        """The lines of the first block that are not blank."""
        return [line for line in next(self.line_blocks(), []) if line.strip()]

    @contextmanager
    def _text(self, newline: str | None, errors: str) -> Iterator[IO[str]]:
        with self.open() as file:
            try:
                text = io.TextIOWrapper(file, self._codec, errors, newline)
            except LookupError:
                raise ValueError(f"`encoding`: {self._codec} is not a text encoding") from None
            with text:
                yield text

    def _quote_passage(self, block: str) -> None:
        passage = re.findall(r"[ -~]{0,25}[^\0-\x7f][^\r\n]{0,25}", block)[0]
        self.note(
            f"{self.name} is not UTF-8 and is read as {self._codec}, which gives {passage!r}. "
            "If that is wrong, name the right one with `encoding`"
        )

    def _undecodable_line(self) -> int:
        # A missing byte-order mark is an error even where bad bytes are replaced.
        with self._text(None, "replace") as text, suppress(UnicodeError):
            return next((number for number, line in enumerate(text, 1) if "\ufffd" in line), 1)
        return 1
