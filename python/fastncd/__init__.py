"""Text classification by compression, with exactly gzip's numbers.

Every name loads on first use, so distances need NumPy only, and the command's help not even that.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastncd._native import __version__

if TYPE_CHECKING:
    from fastncd import baselines, compat, preprocessing
    from fastncd.comparison import compare
    from fastncd.cross_entropy import CrossEntropyClassifier
    from fastncd.distances import cdist, compressed_length, ncd
    from fastncd.estimators import NCDClassifier, NCDTransformer, NearestNeighbors
    from fastncd.explanation import explain
    from fastncd.mixture import MixtureClassifier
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
    "NCDClassifier": "estimators",
    "NCDTransformer": "estimators",
    "NearestNeighbors": "estimators",
    "cdist": "distances",
    "compare": "comparison",
    "compressed_length": "distances",
    "explain": "explanation",
    "load": "persistence",
    "ncd": "distances",
    "read_table": "tables",
    "save": "persistence",
}


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        globals()[name] = getattr(import_module(f"fastncd.{_MODULE_OF[name]}"), name)
        return globals()[name]
    if name in __all__:
        return import_module(f"fastncd.{name}")
    raise AttributeError(f"module 'fastncd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
