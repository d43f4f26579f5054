"""Which methods a comparison tries, in which order, and with which options."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone

from fastncd._base.arguments import whole_number
from fastncd._native import INDEXABLE
from fastncd.baselines import tuning_grid
from fastncd.comparison.dataset import Dataset
from fastncd.comparison.records import Setting
from fastncd.distance.options import DistanceOptions
from fastncd.methods import OptionError, find_method
from fastncd.neighbors.classifier import NCDClassifier

#: The methods that are compared by default, the cheapest on large data first.
DEFAULT_METHODS = (
    "counts-nb",
    "ppm",
    "tfidf-svm",
    "mixture",
    "lz77",
    "ncd",
    "tfidf-logistic",
    "char-svm",
    "wordchar-svm",
)
MAJORITY = "majority"

Methods = str | Iterable[str] | Mapping[str, Any]
#: A parameter of a baseline's model and the values to try for it, the default first.
ParameterGrid = tuple[str, tuple[Any, ...]]

# These options go to "ncd" only, because every other method's name fixes its compressor.
_CODEC_OPTIONS = frozenset({"compressor", "level", "engine"})
_VOTING_RULES = frozenset({"weights", "tie_break"})
# A neighbour method uses the index if its exact search would take one core longer than this.
_MAX_EXACT_SECONDS = 120


@dataclass(frozen=True)
class Candidate:
    """An unfitted estimator, and what may be chosen for it on the training rows."""

    estimator: Any
    grid: ParameterGrid | None = None
    #: Which of ``weights`` and ``tie_break`` the user left open.
    open_rules: frozenset[str] = frozenset()
    #: The options that the size of the data called for.
    setting: Setting = field(default_factory=dict)


def make_candidates(
    methods: Methods | None, options: Mapping[str, Any], tune: bool, data: Dataset
) -> dict[str, Candidate]:
    """Build the estimators in the order to run them. Bad names and options are refused here."""
    named = _by_name(methods, with_vectors="vectors" in options)
    candidates, unused = {}, set(options) - {"n_jobs", "random_state"}
    for name, method in sorted(named.items(), key=lambda item: _cost_rank(item[1])):
        if isinstance(method, str):
            own = options_for(method, options)
            unused -= set(own)
            candidates[name] = _build(method, own, tune, data)
        else:
            candidates[name] = Candidate(clone(method))
        _check_neighbor_options(candidates[name].estimator)
    if unused:
        raise OptionError(min(unused), ", ".join(named))
    if tune and not any(candidate.grid for candidate in candidates.values()):
        raise OptionError("tune", ", ".join(named))
    return candidates


def options_for(method: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a comparison's options that go to the method of this name."""
    entry = find_method(method)
    return {
        option: value
        for option, value in options.items()
        if (entry.name == "ncd" if option in _CODEC_OPTIONS else entry.accepts(option))
    }


def _by_name(methods: Methods | None, with_vectors: bool) -> dict[str, Any]:
    if methods is None:
        methods = (*DEFAULT_METHODS, *["vectors-logistic"] * with_vectors)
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
    return {str(name): method for name, method in methods.items()}


def _cost_rank(method: object) -> int:
    """A method's place among the default ones. Any other runs after them."""
    return [*DEFAULT_METHODS, method].index(method)


def _needs_index(model: NCDClassifier, data: Dataset) -> bool:
    """Whether the model's compressor has an index, and searching without it would be slow."""
    if model.compressor not in INDEXABLE:
        return False
    queries, references = (
        [len(data.originals[row]) for row in rows.tolist()]
        for rows in (data.scored, data.splits[0][0])
    )
    costs = DistanceOptions.of(model).measure().search_costs_ns(queries, references, False, None)
    return sum(costs) / 1e9 > _MAX_EXACT_SECONDS


def _build(method: str, options: dict[str, Any], tune: bool, data: Dataset) -> Candidate:
    entry = find_method(method)
    estimator, setting = entry.build(**options), {}
    open_search = isinstance(estimator, NCDClassifier) and "search" not in options
    if open_search and _needs_index(estimator, data):
        setting = {"search": "index"}
        estimator.set_params(**setting)
    grid = tuning_grid(*entry.baseline) if tune and entry.baseline else None
    if grid and grid[0] in options:
        grid = None
    return Candidate(estimator, grid, _VOTING_RULES - set(options), setting)


def _check_neighbor_options(model: object) -> None:
    """A neighbour classifier checks its options when it is fitted, so fit it on one text."""
    if isinstance(model, NCDClassifier):
        if model.n_neighbors != "auto":
            whole_number("n_neighbors", model.n_neighbors, least=1)
        # A mapping of class weights can only be checked against the real labels.
        weights = None if isinstance(model.class_weight, Mapping) else model.class_weight
        clone(model).set_params(n_neighbors=1, class_weight=weights).fit([""], [0])
