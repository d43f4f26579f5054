"""npc-gzip's lzma compressor."""

from .base import BaseCompressor, _standard_module


class LzmaCompressor(BaseCompressor):
    """The lengths of ``lzma.compress``."""

    def __init__(self) -> None:
        super().__init__(_standard_module("lzma"))
