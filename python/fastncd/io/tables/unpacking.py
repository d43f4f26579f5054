"""Decompression that reads a whole file or fails."""

import bz2
import io
import lzma
import re
from collections.abc import Callable
from typing import IO, Any

# The content decides, as it must for a .gz that a browser unpacked. A Zstandard file may open with
# a skippable frame.
_MAGIC = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)


def compressor(file: Any) -> Any:
    """What a file that has ``peek`` is compressed with, as `xopen` names it, or None."""
    return (magic := _MAGIC.match(file.peek(10))) and magic.lastgroup


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """The decompressed contents of a file, or the file itself if it is not compressed."""
    if not (format := compressor(file)):
        return file
    if format in ("bz2", "xz"):
        new = bz2.BZ2Decompressor if format == "bz2" else lzma.LZMADecompressor
        return io.BufferedReader(_Streams(file, new))

    from xopen import xopen

    return xopen(file, "rb", threads=0, format=format)


class _Streams(io.RawIOBase):
    """Compressed streams end to end, with any NUL padding between them.

    `bz2.open` and `lzma.open` take padding or a damaged later stream for the end of the file.
    """

    def __init__(self, file: IO[bytes], new: Callable[[], Any]) -> None:
        self._file, self._new, self._stream = file, new, new()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            data = b""
            if self._stream.eof:
                data = self._stream.unused_data
                while not (data := data.lstrip(b"\0")):
                    if not (data := self._file.read(1 << 16)):
                        return 0
                self._stream = self._new()
            elif self._stream.needs_input and not (data := self._file.read(1 << 16)):
                raise EOFError
            if block := self._stream.decompress(data, len(buffer)):
                buffer[: len(block)] = block
                return len(block)
