"""Other packages' interfaces, on fastncd's core."""

from fastncd.compat import fasttext, npc_gzip

__all__ = ["fasttext", "npc_gzip"]
