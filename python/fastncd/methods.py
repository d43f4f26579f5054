"""The table of methods, and the classes that a model file may name.

A new method is its own module and one line in `METHODS`. A class is imported on first use.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from fastncd._base.estimator import default_parameters
from fastncd._base.pipelines import is_pipeline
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
    """A classifier, with the parameters that the method's name settles."""

    name: str
    #: ``module.name``, within this package, of the class or of the function that builds it.
    path: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: The features and the model of a baseline.
    baseline: tuple[str, str] | None = None

    @property
    def takes_several_labels(self) -> bool:
        """Whether the method's estimators take several labels a text."""
        return bool(self.baseline or getattr(_import(self.path), "takes_several_labels", False))

    def accepts(self, option: str) -> bool:
        """Whether `build` has a use for an option of this name."""
        if self.baseline:
            from fastncd.baselines.build import option_names

            return option in option_names(*self.baseline)
        return option in default_parameters(_import(self.path))

    def build(self, **options: Any) -> Any:
        """The unfitted estimator. An option that contradicts the method's name is an error."""
        for option, value in options.items():
            is_allowed = self.accepts(option) or option in _ALWAYS_ALLOWED
            if not is_allowed or self.settings.get(option, value) != value:
                raise OptionError(option, self.name)
        options = {option: value for option, value in options.items() if self.accepts(option)}
        return _import(self.path)(*self.baseline or (), **{**options, **self.settings})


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
    Method(f"{features}-{model}", "baselines.build.make_baseline", baseline=(features, model))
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

    from fastncd.baselines.pipeline import TextPipeline
    from fastncd.preprocessing import TextCleaner

    cleaner = TextCleaner(**clean) if isinstance(clean, Mapping) else clean
    steps = estimator.steps if is_pipeline(estimator) else [("model", estimator)]
    return TextPipeline([("clean", cleaner), *steps])


def saved_class(name: str) -> type | None:
    """The class of ours that a model file means by `name`, or None."""
    return _import(_SAVED_CLASSES[name]) if name in _SAVED_CLASSES else None


def _import(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"fastncd.{module}"), name)
