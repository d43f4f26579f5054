"""A file as bytes and as lines: decompressed, decoded, and readable more than once."""

import hashlib
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from fastncd import _native
from fastncd._base.atomic import PathLike
from fastncd.io.tables.decoding import decoded, flaw, split_lines, whole_lines
from fastncd.io.tables.unpacking import compressor, unpacked

#: A compressed file is refused if it unpacks to more than this, and to 200 times its own size.
MAX_UNPACKED_BYTES = 1 << 30
_BLOCK = 1 << 17
_PACKED = {"gz", "bgz", "gzip", "bz2", "xz", "zst", "zstd"}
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


def suffix_of(name: str) -> str:
    """A file's extension in lower case, not counting that of a compressor."""
    stem, _, suffix = name.lower().rpartition(".")
    if suffix in _PACKED:
        stem, _, suffix = stem.rpartition(".")
    return f".{suffix}" if stem and suffix.isalnum() else ""


@contextmanager
def _temporary_file(blocks: Iterable[bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="fastncd-") as folder:
        with open(path := Path(folder, "input"), "wb") as file:
            file.writelines(blocks)
        yield path


@contextmanager
def stored_copy(stream: PathLike) -> Iterator[Path]:
    """A temporary copy of a pipe's contents, because a table is read more than once."""
    with ExitStack() as stack:
        pipe: Any = (
            sys.stdin.buffer if str(stream) == "-" else stack.enter_context(open(stream, "rb"))
        )
        # With read in place of read1, a terminal would wait for a second Ctrl-D.
        yield stack.enter_context(_temporary_file(iter(partial(pipe.read1, 1 << 20), b"")))


@dataclass
class Source:
    """One file, one `member` of a ZIP file, or a folder. `name` is what the user called it."""

    path: Path
    name: str
    encoding: str | None
    #: The format that the user or the folder gave it, if any.
    format: str | None = None
    member: str | None = None
    #: The files of a folder of texts, relative to it.
    files: list[str] | None = None
    #: The cells that a shard's folders hold in their names, as in ``label=billing/``.
    partition: dict[str, str | None] = field(default_factory=dict)
    #: What to add to a refusal of its columns.
    hint: str = ""
    #: How many of the stored bytes the latest pass has read.
    position: int = 0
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
        """The extension of the file or the member."""
        return suffix_of(self.member or self.name)

    @property
    def stored_size(self) -> int:
        """Where `position` ends: the file's size, or a folder's number of files."""
        return self.path.stat().st_size if self.files is None else len(self.files)

    @contextmanager
    def _stored(self) -> Iterator[IO[bytes]]:
        """The bytes as they are stored. A library's failure to read them becomes a ValueError."""
        with ExitStack() as stack:
            whole = replace(self, member=None).seekable() if self.member else self.path.open("rb")
            file = stack.enter_context(whole)
            try:
                if self.member:
                    file = stack.enter_context(zipfile.ZipFile(file).open(self.member))
                yield file
            except EOFError:
                raise ValueError(f"{self.name} is cut short (truncated): get it again") from None
            except Exception as error:  # Each decompressor and parser has its own error types.
                if type(error) in (ValueError, MemoryError):
                    raise
                raise ValueError(f"{self.name} is damaged or cut short: {error}") from None

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes as a file on disk, for libraries that seek."""
        with self._stored() as file:
            if not (self.member or compressor(file)):
                yield file
                return
            with _temporary_file(self.byte_blocks()) as path, path.open("rb") as copy:
                yield copy

    def check_unpacked(self, size: int) -> None:
        """Refuse a small file that unpacks to a huge one."""
        if size > MAX_UNPACKED_BYTES and size > 200 * self.path.stat().st_size:
            raise ValueError(
                f"{self.name} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB and over 200 times "
                "its size, which is the limit. If that is meant, unpack it first"
            )

    def byte_blocks(self) -> Iterator[bytes]:
        """The decompressed bytes, a block at a time."""
        size = 0
        with self._stored() as stored, unpacked(stored) as file:
            while block := file.read(_BLOCK):
                self.check_unpacked(size := size + len(block))
                self.position = stored.tell()
                yield block

    @property
    def size(self) -> int:
        """The number of bytes after decompression."""
        return sum(map(len, self.byte_blocks()))

    @cached_property
    def signature(self) -> bytes:
        """The first bytes. If they are very repetitive, the whole is held to the limit at once."""
        block = next(self.byte_blocks(), b"")
        if len(block) == _BLOCK and len(zlib.compress(block[-16384:], 1)) < 400:
            self.check_unpacked(self.size)
        return block[:4096]

    def pieces(self) -> Iterator[str]:
        """The text, cut anywhere. The encoding is not guessed until a block is not ASCII."""
        blocks, at_start = self.byte_blocks(), True
        for block in blocks:
            if self.encoding is None and block.isascii():
                at_start = False
                yield block.decode()
                continue
            guess = self.encoding or _native.guess_encoding(self.byte_blocks()).lower()
            encoding = self.encoding or _PYTHON_NAMES.get(guess, guess)
            pieces = decoded(chain([block], blocks), encoding)
            first, self._codec = next(pieces), encoding
            if not (self.encoding or guess.startswith("utf") or first.isascii()):
                self._quote_passage(first)
            yield first.removeprefix("\ufeff" * at_start)
            yield from pieces

    #: The encoding in use, once `pieces` has needed one.
    _codec = "ASCII"

    def flaw(self, text: str) -> str | None:
        """Why a part of the file's text could not be read, if it could not."""
        return flaw(text, self._codec)

    def checked(self, pieces: Iterable[str]) -> Iterator[str]:
        """Pass on the file's text, or refuse it at the first line that could not be read."""
        line = 1
        for piece in pieces:
            if self.flaw(piece):
                position, cause = min(split_lines(piece, self._codec)[1].items())
                raise ValueError(f"{self.name}, line {line + position}: {cause}")
            line += piece.count("\n")
            yield piece

    @cached_property
    def start(self) -> str:
        """The first piece of the text."""
        return next(self.pieces(), "")

    @cached_property
    def _end(self) -> str:
        """What ends a line: a lone CR does so only in a file with no LF."""
        return "\r" if "\r" in self.start.rstrip() and "\n" not in self.start else "\n"

    def blocks(self) -> Iterator[str]:
        """The text, in blocks of whole lines."""
        return whole_lines(self.pieces(), self._end)

    def line_blocks(self) -> Iterator[tuple[range, list[str], dict[int, str]]]:
        """Consecutive lines: their numbers, and what `split_lines` gives."""
        first = 1
        for block in self.blocks():
            lines, faults = split_lines(block, self._codec, self._end)
            yield range(first, first := first + len(lines)), lines, faults

    def lines(self) -> Iterator[str]:
        """Each line without its end, or empty if it could not be read."""
        return chain.from_iterable(lines for _, lines, _ in self.line_blocks())

    @cached_property
    def head(self) -> str:
        """The first lines: two blocks, as a last line with no end is a block of its own."""
        return "".join(islice(self.blocks(), 2))

    @cached_property
    def first_lines(self) -> list[str]:
        """The lines of the `head` that are not blank."""
        return [*filter(str.strip, split_lines(self.head, self._codec, self._end)[0])]

    def _quote_passage(self, block: str) -> None:
        start = re.split(r"[^\0-\x7f]", block, maxsplit=1)[0]
        passage = re.split("[\r\n]", start[-25:])[-1] + block[len(start) :][:25].splitlines()[0]
        self.note(
            f"{self.name} is not UTF-8 and is read as {self._codec}, which gives {passage!r}. "
            "If that is wrong, name the right one with `encoding`",
            kind=self._codec,
        )
