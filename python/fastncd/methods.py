"""The table of methods: each name's class, what the class can do, and how it is saved.

A new method is its own module and one line in `METHODS`. A class is imported on first use.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from fastncd._base.estimator import default_parameters
from fastncd._base.pipelines import final_step, is_pipeline
from fastncd._base.protocols import ProbabilisticClassifier
from fastncd.baselines.names import FEATURES, MODELS

# A method with no threads or no randomness already does what these two options ask for.
_ALWAYS_ALLOWED = {"n_jobs", "random_state"}


class OptionError(ValueError):
    """An option was given to a method that has no use for it."""

    def __init__(self, option: str, method: str) -> None:
        super().__init__(option, method)
        self.option, self.method = option, method

    def __str__(self) -> str:
        return f"{self.option} does not apply to {self.method}"


@dataclass(frozen=True)
class Method:
    """One of fastncd's own classifiers, with the parameters that the method's name settles.

    What the class can do is said by the protocols that it follows. A model file holds the class's
    name, its parameters and its ``saved_state()``.
    """

    name: str
    #: ``module.Class`` within this package.
    path: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: The features and the model of a baseline.
    baseline: tuple[str, str] | None = None

    @property
    def estimator_class(self) -> type:
        """The class of the estimators that `build` returns."""
        return _import_class(self.path)

    def can(self, protocol: type) -> bool:
        """Whether the method's estimators follow `protocol`, such as ``Voter``."""
        return issubclass(self.estimator_class, protocol)

    @property
    def takes_several_labels(self) -> bool:
        """Whether the method's estimators take several labels a text."""
        return bool(self.baseline or getattr(self.estimator_class, "takes_several_labels", False))

    def accepts(self, option: str) -> bool:
        """Whether `build` has a use for an option of this name."""
        return option in default_parameters(self.estimator_class)

    def build(self, **options: Any) -> Any:
        """The unfitted estimator. An option that contradicts the method's name is an error."""
        for option, value in self.settings.items():
            if options.setdefault(option, value) != value:
                raise OptionError(option, self.name)
        return self.estimator_class(**self._accepted(options))

    def _accepted(self, options: Mapping[str, Any]) -> dict[str, Any]:
        for option in options:
            if not self.accepts(option) and option not in _ALWAYS_ALLOWED:
                raise OptionError(option, self.name)
        return {option: value for option, value in options.items() if self.accepts(option)}


class _BaselineMethod(Method):
    """A scikit-learn pipeline. A model file holds each of its steps in the format of skops."""

    baseline: tuple[str, str]

    def can(self, protocol: type) -> bool:
        return protocol is ProbabilisticClassifier

    def accepts(self, option: str) -> bool:
        from fastncd.baselines.build import option_names

        return option in option_names(*self.baseline)

    def build(self, **options: Any) -> Any:
        from fastncd.baselines.build import make_baseline

        return make_baseline(*self.baseline, **self._accepted(options))


_NCD = "neighbors.classifier.NCDClassifier"
_CROSS_ENTROPY = "class_models.cross_entropy.CrossEntropyClassifier"
_OWN_METHODS = (
    Method("ncd", _NCD),
    Method("lz77", _NCD, {"compressor": "lz77"}),
    Method("ppm", _CROSS_ENTROPY, {"compressor": "ppm"}),
    Method("class-gzip", _CROSS_ENTROPY, {"compressor": "gzip"}),
    Method("class-zstd", _CROSS_ENTROPY, {"compressor": "zstd"}),
    Method("mixture", "class_models.mixture.MixtureClassifier"),
)
_BASELINES = tuple(
    _BaselineMethod(
        f"{features}-{model}", "baselines.pipeline.Baseline", baseline=(features, model)
    )
    for features in FEATURES
    for model in MODELS
)

METHODS: dict[str, Method] = {method.name: method for method in (*_OWN_METHODS, *_BASELINES)}
METHODS_IN_WORDS = (
    f"{', '.join(method.name for method in _OWN_METHODS)}, or FEATURES-MODEL with FEATURES one of "
    f"{', '.join(FEATURES)} and MODEL one of {', '.join(MODELS)}"
)

# The classes that a model file may name: those of the methods, and three that are no classifiers.
_SAVED_CLASSES = {
    path.rpartition(".")[2]: path
    for path in (
        *(method.path for method in _OWN_METHODS),
        "neighbors.finder.NearestNeighbors",
        "neighbors.transformer.NCDTransformer",
        "preprocessing.TextCleaner",
    )
}


def find_method(name: str) -> Method:
    """The entry of `METHODS` for a name as a user typed it."""
    key = name.strip().lower()
    if key not in METHODS:
        raise ValueError(f"unknown method {key!r}: choose {METHODS_IN_WORDS}")
    return METHODS[key]


def method_of(model: Any) -> Method | None:
    """The method of one of fastncd's own classifiers, or of a pipeline that ends in one."""
    final = final_step(model)
    matches = (
        method
        for method in _OWN_METHODS
        if method.path.endswith(f".{type(final).__name__}")
        and method.settings.items() <= vars(final).items()
    )
    return max(matches, key=lambda method: len(method.settings), default=None)


def make_method(name: str, *, clean: Any = None, **options: Any) -> Any:
    """Build the unfitted estimator that a method's name stands for.

    Parameters
    ----------
    name : str
        One of `METHODS`.
    clean : dict or TextCleaner, optional
        A cleaner, or its keywords, to put in front of the method.
    **options
        Parameters of the estimator, and ``vectors=path`` for the word-vector baselines.
        One that does not apply to the method is an error.

    Examples
    --------
    >>> make_method("lz77", n_neighbors=3)
    NCDClassifier(compressor='lz77', n_neighbors=3)
    """
    estimator = find_method(name).build(**options)
    if not clean:
        return estimator

    from sklearn.pipeline import Pipeline

    from fastncd.preprocessing import TextCleaner

    cleaner = TextCleaner(**clean) if isinstance(clean, Mapping) else clean
    steps = estimator.steps if is_pipeline(estimator) else [("model", estimator)]
    return Pipeline([("clean", cleaner), *steps])


def saved_class(name: str) -> type | None:
    """The class of ours that a model file means by `name`, or None."""
    return _import_class(_SAVED_CLASSES[name]) if name in _SAVED_CLASSES else None


def _import_class(path: str) -> type:
    module, _, name = path.rpartition(".")
    found: type = getattr(import_module(f"fastncd.{module}"), name)
    return found
