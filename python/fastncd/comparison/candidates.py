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
from fastncd.methods import METHODS, OptionError, find_method
from fastncd.neighbors.classifier import NCDClassifier

#: The methods that are compared by default, the cheapest on large data first.
DEFAULT_METHODS = (
    "mixture",
    "counts-nb",
    "ppm",
    "tfidf-svm",
    "lz77",
    "ncd",
    "tfidf-logistic",
    "char-svm",
    "wordchar-svm",
)
#: The name that stands for all of `DEFAULT_METHODS`.
DEFAULT = "default"
MAJORITY = "majority"

Methods = str | Iterable[str] | Mapping[str, Any]

# These options go to "ncd" only, because every other method's name fixes its compressor.
_CODEC_OPTIONS = frozenset({"compressor", "level", "engine"})
# A neighbour method uses the index if its exact search would take one core longer than this.
_MAX_EXACT_SECONDS = 120
# A baseline fits a model for each class. At this many classes times bytes, that takes ten minutes.
_MAX_BASELINE_WORK = 1e10


@dataclass(frozen=True)
class Candidate:
    """An estimator, and what may be chosen for it on the training rows."""

    estimator: Any
    #: Whether it is scored as it is, without a fit.
    is_fitted: bool = False
    #: A parameter of a baseline's model and the values to try for it, the default first.
    grid: tuple[str, tuple[Any, ...]] | None = None
    #: The options that the size of the data called for.
    setting: Setting = field(default_factory=dict)

    @property
    def votes(self) -> bool:
        """Whether it is a neighbour classifier that is still to be fitted."""
        return isinstance(self.estimator, NCDClassifier) and not self.is_fitted


def by_name(methods: Methods | None) -> dict[str, Any]:
    """`methods` as a mapping, whichever way they were given."""
    methods = DEFAULT if methods is None else methods
    if not isinstance(methods, Mapping):
        names = methods.split(",") if isinstance(methods, str) else list(methods)
        if not all(isinstance(name, str) for name in names):
            raise TypeError("to compare your own estimators, pass methods={'a name': estimator}")
        keys = (name.strip().lower() for name in names)
        methods = {key: key for key in keys if key and key != MAJORITY}
    if not methods:
        raise ValueError("name at least one method to compare")
    if MAJORITY in methods:
        raise ValueError(f"the name {MAJORITY!r} is kept for the row that every comparison has")
    return {str(name): method for name, method in methods.items()}


def make_candidates(
    named: dict[str, Any], fitted: Mapping[str, Any], options: Setting, tune: bool, data: Dataset
) -> tuple[dict[str, Candidate], dict[str, str]]:
    """The estimators in the order to run them, and why any default method is not among them."""
    candidates = {name: Candidate(model, is_fitted=True) for name, model in fitted.items()}
    skipped, unused = {}, set(options) - {"n_jobs", "random_state"}
    wanted = {name: method for name, method in named.items() if name not in fitted}
    if wanted and not len(data.train):
        raise ValueError(f"there are no training rows to fit {', '.join(wanted)} on")
    if wanted.get(DEFAULT) == DEFAULT:
        del wanted[DEFAULT]
        slow = len(data.classes) * data.sizes[data.splits[0][0]].sum() > _MAX_BASELINE_WORK
        for name in *DEFAULT_METHODS, *["vectors-logistic"] * ("vectors" in options):
            if slow and METHODS[name].baseline and name not in named:
                skipped[name] = "so many classes and rows would take it long. Name it to run it."
            elif METHODS[name].takes_several_labels or not data.several:
                wanted.setdefault(name, name)
    # Any method that is not a default one runs after those.
    for name, method in sorted(wanted.items(), key=lambda x: [*DEFAULT_METHODS, x[1]].index(x[1])):
        if isinstance(method, str):
            own = options_for(method, options)
            unused -= set(own)
            candidates[name] = _build(method, own, tune, data)
        else:
            candidates[name] = Candidate(clone(method))
        _check_neighbor_options(candidates[name].estimator)
    if tune and not any(candidate.grid for candidate in candidates.values()):
        unused.add("tune")
    if unused:
        raise OptionError(min(unused), ", ".join(candidates))
    return candidates, skipped


def options_for(method: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a comparison's options that go to the method of this name."""
    entry = find_method(method)
    return {
        option: value
        for option, value in options.items()
        if (entry.name == "ncd" if option in _CODEC_OPTIONS else entry.accepts(option))
    }


def _build(method: str, options: dict[str, Any], tune: bool, data: Dataset) -> Candidate:
    entry = find_method(method)
    model = entry.build(**options)
    has_index = isinstance(model, NCDClassifier) and model.compressor in INDEXABLE
    if has_index and "search" not in options:
        queries, references = (data.sizes[r].tolist() for r in (data.scored, data.splits[0][0]))
        ns = DistanceOptions.of(model).measure().search_costs_ns(queries, references, False, None)
        if sum(ns) / 1e9 > _MAX_EXACT_SECONDS:
            return Candidate(model.set_params(search="index"), setting={"search": "index"})
    grid = tuning_grid(*entry.baseline) if tune and entry.baseline else None
    return Candidate(model, grid=None if grid and grid[0] in options else grid)


def _check_neighbor_options(model: object) -> None:
    """A neighbour classifier checks its options when it is fitted, so fit it on one text."""
    if isinstance(model, NCDClassifier):
        if model.n_neighbors != "auto":
            whole_number("n_neighbors", model.n_neighbors, least=1)
        # A mapping of class weights can only be checked against the real labels.
        weights = None if isinstance(model.class_weight, Mapping) else model.class_weight
        clone(model).set_params(n_neighbors=1, class_weight=weights).fit([""], [0])
