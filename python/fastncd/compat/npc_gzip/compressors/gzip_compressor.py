"""npc-gzip's gzip compressor."""

from .base import BaseCompressor, _standard_module


class GZipCompressor(BaseCompressor):
    """The lengths of ``gzip.compress``."""

    def __init__(self) -> None:
        super().__init__(_standard_module("gzip"))
