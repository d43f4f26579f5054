"""npc-gzip's compressor classes."""

from . import base, bz2_compressor, gzip_compressor, lzma_compressor

__all__ = ["base", "bz2_compressor", "gzip_compressor", "lzma_compressor"]
