"""Text classification by compression, with exactly gzip's numbers.

Importing the package loads NumPy and the extension only. Names that need scikit-learn or the
table readers load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastncd._native import __version__
from fastncd.distances import cdist, compressed_length, ncd

if TYPE_CHECKING:
    from fastncd import baselines, compat, preprocessing
    from fastncd.classifier import NCDClassifier
    from fastncd.comparison import compare
    from fastncd.cross_entropy import CrossEntropyClassifier
    from fastncd.explanation import explain
    from fastncd.mixture import MixtureClassifier
    from fastncd.neighbors import NCDTransformer, NearestNeighbors
    from fastncd.persistence import load, save
    from fastncd.tables import read_table

__all__ = [
    "CrossEntropyClassifier",
    "MixtureClassifier",
    "NCDClassifier",
    "NCDTransformer",
    "NearestNeighbors",
    "__version__",
    "baselines",
    "cdist",
    "compare",
    "compat",
    "compressed_length",
    "explain",
    "load",
    "ncd",
    "preprocessing",
    "read_table",
    "save",
]

_MODULE_OF = {
    "CrossEntropyClassifier": "cross_entropy",
    "MixtureClassifier": "mixture",
    "NCDClassifier": "classifier",
    "NCDTransformer": "neighbors",
    "NearestNeighbors": "neighbors",
    "compare": "comparison",
    "explain": "explanation",
    "load": "persistence",
    "read_table": "tables",
    "save": "persistence",
}


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"fastncd.{_MODULE_OF[name]}"), name)
    if name in __all__:
        return import_module(f"fastncd.{name}")
    raise AttributeError(f"module 'fastncd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
