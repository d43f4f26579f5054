"""Text classification by compression, with exactly gzip's numbers.

Every name loads on first use, so distances need NumPy only, and the command's help not even that.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastncd._native import __version__

if TYPE_CHECKING:
    from fastncd import baselines, compat, preprocessing
    from fastncd.class_models.cross_entropy import CrossEntropyClassifier
    from fastncd.class_models.mixture import MixtureClassifier
    from fastncd.comparison import compare
    from fastncd.distance.pairwise import cdist, compressed_length, ncd
    from fastncd.explanation import explain
    from fastncd.io.model_file import load, save
    from fastncd.io.tables import read_table
    from fastncd.neighbors.estimators import NCDClassifier, NCDTransformer, NearestNeighbors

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
    "CrossEntropyClassifier": "class_models.cross_entropy",
    "MixtureClassifier": "class_models.mixture",
    "NCDClassifier": "neighbors.estimators",
    "NCDTransformer": "neighbors.estimators",
    "NearestNeighbors": "neighbors.estimators",
    "cdist": "distance.pairwise",
    "compare": "comparison",
    "compressed_length": "distance.pairwise",
    "explain": "explanation",
    "load": "io.model_file",
    "ncd": "distance.pairwise",
    "read_table": "io.tables",
    "save": "io.model_file",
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
