"""Which methods a comparison tries, and which of its options each one gets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator, clone

from fastncd._base.arguments import whole_number
from fastncd.baselines import tuning_grid
from fastncd.baselines.names import FEATURES
from fastncd.comparison.trials import Grid
from fastncd.methods import OptionError, make_method
from fastncd.neighbors.classifier import NCDClassifier

DEFAULT_METHODS = (
    "ncd",
    "lz77",
    "ppm",
    "mixture",
    "tfidf-svm",
    "char-svm",
    "tfidf-logistic",
    "counts-nb",
)
MAJORITY = "majority"

Methods = str | Iterable[str] | Mapping[str, Any]

# These describe the codec of "ncd". Every other method's name settles its own.
_CODEC_OPTIONS = frozenset({"compressor", "level", "engine"})
_RULES = frozenset({"weights", "tie_break"})


@dataclass(frozen=True)
class Entrant:
    """An unfitted estimator, and what may be chosen for it on the training rows."""

    estimator: BaseEstimator
    grid: Grid | None = None
    free_rules: frozenset[str] = frozenset()


def enter(methods: Methods | None, options: Mapping[str, Any], tune: bool) -> dict[str, Entrant]:
    """Build the estimators, refusing bad names and options before any work is done."""
    if methods is None:
        methods = (*DEFAULT_METHODS, *(["vectors-logistic"] if "vectors" in options else []))
    if isinstance(methods, str):
        methods = methods.split(",")
    if not isinstance(methods, Mapping):
        names = list(methods)
        if not all(isinstance(name, str) for name in names):
            raise TypeError("to compare your own estimators, pass methods={'a name': estimator}")
        keys = (name.strip().lower() for name in names)
        methods = {key: key for key in keys if key and key != MAJORITY}
    if not methods:
        raise ValueError("name at least one method to compare")
    if MAJORITY in methods:
        raise ValueError(f"the name {MAJORITY!r} is kept for the row that every comparison has")

    entrants, unused = {}, set(options) - {"n_jobs", "random_state"}
    for name, method in methods.items():
        if isinstance(method, str):
            own = {key: value for key, value in options.items() if _applies(method, key, value)}
            unused -= set(own)
            entrants[str(name)] = _named(method, own, tune)
        else:
            entrants[str(name)] = Entrant(clone(method))
    if unused:
        raise OptionError(min(unused), ", ".join(entrants))
    if tune and not any(entrant.grid for entrant in entrants.values()):
        raise OptionError("tune", ", ".join(entrants))
    for entrant in entrants.values():
        if isinstance(model := entrant.estimator, NCDClassifier):
            if model.n_neighbors != "auto":
                whole_number("n_neighbors", model.n_neighbors, least=1)
            # Its options are checked at fit. A mapping of weights needs the real labels for that.
            weights = None if isinstance(model.class_weight, Mapping) else model.class_weight
            clone(model).set_params(n_neighbors=1, class_weight=weights).fit([""], [0])
    return entrants


def _applies(method: str, option: str, value: Any) -> bool:
    if option in _CODEC_OPTIONS:
        return method == "ncd"
    if option == "vectors" or method.startswith("vectors-"):
        return method.startswith("vectors-") and (
            option == "vectors" or _applies(method.replace("vectors", "tfidf"), option, value)
        )
    try:
        make_method(method, **{option: value})
    except OptionError:
        return False
    return True


def _named(method: str, options: dict[str, Any], tune: bool) -> Entrant:
    estimator = make_method(method, **options)
    features, _, model = method.partition("-")
    grid = tuning_grid(features, model) if tune and features in FEATURES else None
    return Entrant(estimator, None if grid and grid[0] in options else grid, _RULES - set(options))
