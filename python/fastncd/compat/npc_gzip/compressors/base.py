"""The class that every npc-gzip compressor derives from."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from fastncd._base.texts import text_bytes

from ..exceptions import InvalidCompressorException, MissingDependencyException

# The native codec that gives the same lengths as each module's `compress` with no arguments.
_NATIVE: dict[str, dict[str, Any]] = {
    "gzip": {"compressor": "gzip"},
    "zlib": {"compressor": "zlib", "level": 6},
    "bz2": {"compressor": "bz2"},
    "lzma": {"compressor": "lzma"},
}


class BaseCompressor:
    """Measure texts with a module, or any other object, that has ``compress(bytes)``.

    The standard library's gzip, zlib, bz2 and lzma run natively in `KnnClassifier`. Anything else,
    and a subclass that overrides `_compress` or `get_compressed_length`, runs at Python's speed.

    Examples
    --------
    >>> import zlib
    >>> BaseCompressor(zlib).get_compressed_length("abc")
    11
    """

    def __init__(self, compressor: Any) -> None:
        # A subclass may pass itself, and set the attribute later or never use it.
        usable = isinstance(compressor, ModuleType | BaseCompressor)
        if not (usable or callable(getattr(compressor, "compress", None))):
            raise InvalidCompressorException(type(compressor).__name__)
        self.compressor = compressor

    def get_compressed_length(self, x: str) -> int:
        """The bytes that `x` takes once compressed."""
        return len(self._compress(x))

    def get_bits_per_character(self, x: str) -> float:
        """The compressed size of `x` in bits, over its length in characters."""
        return 8 * len(self._compress(x)) / len(x)

    def _compress(self, x: str) -> bytes:
        compressed: bytes = self.compressor.compress(text_bytes(x, "x"))
        return compressed

    def __getstate__(self) -> dict[str, Any]:
        return {name: _by_name(value) for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, import_module(value) if isinstance(value, _ModuleName) else value)


class _ModuleName(str):
    """Stands for a module, which pickle cannot hold."""


def _by_name(value: object) -> object:
    importable = isinstance(value, ModuleType) and sys.modules.get(value.__name__) is value
    return _ModuleName(value.__name__) if importable else value  # type: ignore[attr-defined]


def _standard_module(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise MissingDependencyException(name) from error


def _native_options(compressor: object) -> dict[str, Any] | None:
    """The options for `Corpus` that give this compressor's lengths, if any do."""
    for method in BaseCompressor._compress, BaseCompressor.get_compressed_length:
        if getattr(getattr(compressor, method.__name__, None), "__func__", None) is not method:
            return None
    module = getattr(compressor, "compressor", None)
    name = getattr(module, "__name__", "")
    return _NATIVE.get(name) if sys.modules.get(name) is module else None
