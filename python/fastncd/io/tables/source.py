"""A file as bytes and as lines: decompressed, decoded, and readable more than once."""

import hashlib
import io
import re
import sys
import tempfile
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from fastncd import _native
from fastncd._base.atomic import PathLike
from fastncd._base.texts import MAX_TEXT_BYTES

#: A compressed file is refused if it unpacks to more than this, and to 200 times its own size.
MAX_UNPACKED_BYTES = 1 << 30
_BYTE_BLOCK = 1 << 14
_TEXT_BLOCK = 1 << 17
# The web's names for these encodings mean supersets, which Python knows by other names.
_PYTHON_NAMES = {"big5": "cp950", "euc-kr": "cp949", "gbk": "gb18030", "shift_jis": "cp932"}
_PYTHON_NAMES["windows-874"] = "cp874"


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
    member: str | None = None
    notes: list[str] = field(default_factory=list)
    notes_by_kind: dict[str, set[str]] = field(default_factory=dict)

    def note(self, text: str, kind: str = "", most: int = 10) -> None:
        """Remark on the file once, however many passes find it, and `most` times of one `kind`."""
        given = self.notes_by_kind.setdefault(kind or text, set())
        if text not in given and len(given) < most:
            given.add(text)
            self.notes.append(text + ". Any further case is not listed" * (len(given) == most))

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

    def check_unpacked(self, size: int) -> None:
        """Refuse a small file that unpacks to a huge one."""
        if size > MAX_UNPACKED_BYTES and size > 200 * self.path.stat().st_size:
            raise ValueError(
                f"{self.name} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB and over 200 times "
                "its size, which is the limit. If that is meant, unpack it first"
            )

    def byte_blocks(self) -> Iterator[bytes]:
        """The decompressed bytes, a few kilobytes at a time."""
        size = 0
        with self.open() as file:
            while block := file.read(_BYTE_BLOCK):
                self.check_unpacked(size := size + len(block))
                yield block

    @property
    def size(self) -> int:
        """The number of bytes after decompression."""
        return sum(map(len, self.byte_blocks()))

    @cached_property
    def _codec(self) -> str:
        blocks = self.byte_blocks()
        name = self.encoding or _native.guess_encoding(blocks).lower()
        # Reading to the end refuses a cut or oversized file before any of it is parsed.
        deque(blocks, maxlen=0)
        return self.encoding or _PYTHON_NAMES.get(name, name)

    def blocks(self, newline: str = "", *, whole_lines: bool = True) -> Iterator[str]:
        """The text, in pieces that end at a `newline`, by default at any of the three kinds.

        Without `whole_lines`, a line of over a megabyte is split between pieces.
        """
        guessed = self.encoding is None and not self._codec.startswith("utf")
        with self._text(newline, "strict") as text:
            try:
                block = text.read(_TEXT_BLOCK).removeprefix("\ufeff")
                while block:
                    rest = text.readline(MAX_TEXT_BYTES + 1 if whole_lines else 1 << 20)
                    if len(rest) > MAX_TEXT_BYTES:
                        raise ValueError(f"{self.name} has a line over {MAX_TEXT_BYTES >> 20} MiB")
                    block += rest
                    if guessed and not block.isascii():
                        guessed = False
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
        return next(self.blocks(whole_lines=False), "")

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
        start = re.split(r"[^\0-\x7f]", block, maxsplit=1)[0]
        passage = re.split("[\r\n]", start[-25:])[-1] + block[len(start) :][:25].splitlines()[0]
        self.note(
            f"{self.name} is not UTF-8 and is read as {self._codec}, which gives {passage!r}. "
            "If that is wrong, name the right one with `encoding`",
            kind=self._codec,
        )

    def _undecodable_line(self) -> int:
        # A missing byte-order mark is an error even where bad bytes are replaced.
        with self._text(None, "replace") as text, suppress(UnicodeError):
            return next((number for number, line in enumerate(text, 1) if "\ufffd" in line), 1)
        return 1
