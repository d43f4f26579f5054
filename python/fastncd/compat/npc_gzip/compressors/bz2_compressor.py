"""npc-gzip's bz2 compressor."""

from .base import BaseCompressor, _standard_module


class Bz2Compressor(BaseCompressor):
    """The lengths of ``bz2.compress``."""

    def __init__(self) -> None:
        super().__init__(_standard_module("bz2"))
