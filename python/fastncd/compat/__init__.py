"""Other packages' interfaces, on fastncd's core."""

from fastncd.compat import npc_gzip

__all__ = ["npc_gzip"]
