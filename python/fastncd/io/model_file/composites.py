"""scikit-learn's estimators that hold other estimators, which may be ours.

skops cannot store our estimators. So these few classes are saved attribute by attribute, as plain
data, and each estimator inside them is saved in its own way.
"""

from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from fastncd._base.estimator import Estimator
from fastncd.baselines.features import Strings
from fastncd.baselines.pipeline import Baseline, TextPipeline
from fastncd.io.model_file.archive import ArchiveReader
from fastncd.io.model_file.foreign import release
from fastncd.io.model_file.upgrades import CalibratedFold, complete, restore_fold
from fastncd.preprocessing import TextCleaner

_MODULE_OF = {
    "CalibratedClassifierCV": "sklearn.calibration",
    "ColumnTransformer": "sklearn.compose",
    "FeatureUnion": "sklearn.pipeline",
    "MultiOutputClassifier": "sklearn.multioutput",
    "OneVsRestClassifier": "sklearn.multiclass",
    # The classes above are made of these parts.
    "FunctionTransformer": "sklearn.preprocessing",
    "_ConstantPredictor": "sklearn.multiclass",
    "_CalibratedClassifier": "sklearn.calibration",
    "_SigmoidCalibration": "sklearn.calibration",
}


def composite_name(value: Any) -> str | None:
    """The name of the class of `value`, if it is saved by its attributes."""
    name = type(value).__name__
    if name in _MODULE_OF and type(value) is getattr(import_module(_MODULE_OF[name]), name):
        return name
    return "_CalibratedClassifier" if isinstance(value, CalibratedFold) else None


def restore_composite(name: str, attributes: dict[str, Any], archive: ArchiveReader) -> Any:
    """The estimator of that class with those attributes, none of which can be a function."""
    if name == "_CalibratedClassifier":
        saved_under = release(archive.sklearn_version)
        return restore_fold(attributes, saved_under, archive.manifest["version"])
    cls = getattr(import_module(_MODULE_OF[name]), name)
    estimator = cls.__new__(cls)
    vars(estimator).update(attributes)
    if "n_jobs" in attributes:
        estimator.n_jobs = None  # A file must not be able to start processes.
    complete(estimator)
    return estimator


def restore_pipeline(steps: dict[str, Any]) -> Pipeline:
    """The pipeline of `steps`. Its first step says which class it is."""
    for step in steps.values():
        if not (isinstance(step, BaseEstimator | Estimator) or step in (None, "passthrough")):
            raise ValueError("a step of the pipeline is not an estimator")
    first = type(next(iter(steps.values())))
    return {Strings: Baseline, TextCleaner: TextPipeline}.get(first, Pipeline)(list(steps.items()))
