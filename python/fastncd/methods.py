"""The registry that turns a method's name into an estimator, for every command."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

FEATURES = ("counts", "tfidf", "char", "hashing", "vectors")
MODELS = ("logistic", "nb", "svm", "knn", "lightgbm")

# The estimator behind each name, and the parameters that the name itself settles.
_COMPRESSION: dict[str, tuple[str, dict[str, str]]] = {
    "ncd": ("neighbors.estimators.NCDClassifier", {}),
    "lz77": ("neighbors.estimators.NCDClassifier", {"compressor": "lz77"}),
    "ppm": ("class_models.cross_entropy.CrossEntropyClassifier", {"compressor": "ppm"}),
    "class-gzip": ("class_models.cross_entropy.CrossEntropyClassifier", {"compressor": "gzip"}),
    "class-zstd": ("class_models.cross_entropy.CrossEntropyClassifier", {"compressor": "zstd"}),
    "mixture": ("class_models.mixture.MixtureClassifier", {}),
}

# What stands in for an estimator where scikit-learn's interface is not needed.
_BARE = {"neighbors.estimators.NCDClassifier": "neighbors.classifier.NeighborClassifier"}

METHODS = (*_COMPRESSION, *(f"{features}-{model}" for features in FEATURES for model in MODELS))
METHODS_IN_WORDS = (
    f"{', '.join(_COMPRESSION)}, or FEATURES-MODEL with FEATURES one of {', '.join(FEATURES)} "
    f"and MODEL one of {', '.join(MODELS)}"
)

# A method with no threads or no randomness already does what these ask for.
_HARMLESS = {"n_jobs", "random_state"}
# A baseline's other parameters share names with ours (`metric`, `weights`) but not meanings.
_BASELINE_OPTIONS = {"n_neighbors", "class_weight", "random_state"}
_BASELINE_OPTIONS |= {"C", "alpha", "var_smoothing", "num_leaves"}


class OptionError(ValueError):
    """An option was given to a method that has no use for it."""

    def __init__(self, option: str, method: str) -> None:
        super().__init__(option, method)
        self.option, self.method = option, method

    def __str__(self) -> str:
        return f"{self.option} does not apply to {self.method}"


def make_method(
    name: str,
    *,
    clean: Mapping[str, Any] | BaseEstimator | None = None,
    bare: bool = False,
    **options: Any,
) -> BaseEstimator:
    """Build the unfitted estimator that a method's name stands for.

    Parameters
    ----------
    name : str
        One of `METHODS`.
    clean : dict or TextCleaner, optional
        A cleaner, or its keywords, to put in front of the method.
    bare : bool
        Accept a model that is no scikit-learn estimator, if that spares importing scikit-learn.
    **options
        Parameters of the estimator, and ``vectors=path`` for the word-vector baselines.
        One that does not apply to the method is an error.
    """
    name = name.strip().lower()
    if name not in METHODS:
        raise ValueError(f"unknown method {name!r}: choose {METHODS_IN_WORDS}")
    alone = clean is None or clean == {}
    if name in _COMPRESSION:
        estimator = _compression(name, options, bare and alone)
    else:
        estimator = _baseline(name, options)
    if alone:
        return estimator

    from sklearn.pipeline import Pipeline

    from fastncd.preprocessing import TextCleaner

    cleaner = TextCleaner(**clean) if isinstance(clean, Mapping) else clean
    steps = estimator.steps if isinstance(estimator, Pipeline) else [("model", estimator)]
    return Pipeline([("clean", cleaner), *steps])


def model_class(path: str, bare: bool = False) -> Any:
    """The class at ``module.Class`` in this package, or with `bare` its stand-in if it has one."""
    module, _, name = (_BARE.get(path, path) if bare else path).rpartition(".")
    return getattr(import_module(f".{module}", __package__), name)


def _compression(name: str, options: dict[str, Any], bare: bool) -> BaseEstimator:
    path, settled = _COMPRESSION[name]
    build = model_class(path, bare)
    known, chosen = build().get_params(), dict(settled)
    for option, value in options.items():
        if option in known and settled.get(option, value) == value:
            chosen[option] = value
        elif option not in _HARMLESS:
            raise OptionError(option, name)
    return build(**chosen)


def _baseline(name: str, options: dict[str, Any]) -> BaseEstimator:
    from fastncd.baselines import make_baseline

    features, _, model = name.partition("-")
    vectors = options.pop("vectors", None) if features == "vectors" else None
    pipeline = make_baseline(features, model, vectors=vectors)
    known = pipeline[-1].get_params()
    for option, value in options.items():
        paths = [path for path in known if path.rpartition("__")[2] == option]
        if paths and option in _BASELINE_OPTIONS:
            pipeline[-1].set_params(**dict.fromkeys(paths, value))
        elif option not in _HARMLESS:
            raise OptionError(option, name)
    return pipeline
