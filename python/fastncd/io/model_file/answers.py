"""Checking that an estimator from another library still computes what it did when it was saved.

A new release of scikit-learn can change what the same attributes mean. So a file holds each such
estimator's answers to fixed inputs. They follow from the rest of the file, and reveal nothing more.
"""

import contextlib
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.exceptions import NotFittedError

from fastncd.io.model_file.foreign import ChangedAnswers

# These texts are part of the file format.
_TEXTS = [
    "How do I get the money back for my order of 12 May? It is not what I wanted.",
    "the team said on Monday that a new study of the data was good news for people",
    "Der Preis est très élevé: это не так, 我们的问题 لا يوجد नहीं है",
    "ERROR 404 in main(): x = f(y) + 1; C1=CC=CC=C1O acgtacgt",
]
_METHODS = ("predict_proba", "decision_function", "transform", "predict")
_MAX_WIDTH = 1 << 20


def record(estimator: Any) -> dict[str, Any] | None:
    """The answers to store, or None if the estimator takes neither texts nor plain numbers."""
    try:
        method = next(name for name in _METHODS if hasattr(estimator, name))
        width = getattr(estimator, "n_features_in_", None)
        width = int(width) if width and width > 0 else None
        return {"method": method, "width": width, "values": _ask(estimator, method, width)}
    except Exception:
        return None


def check(estimator: Any, stored: Any) -> None:
    """Raise unless the estimator gives the answers that `record` returned.

    A baseline in an older file has none, and only has to run, unless it is an unfitted template.
    """
    if stored is None:
        with contextlib.suppress(NotFittedError):
            _ask(estimator, next(name for name in _METHODS if hasattr(estimator, name)), None)
        return
    try:
        values = _ask(estimator, stored["method"], stored["width"])
    except (ValueError, IndexError) as error:
        raise ChangedAnswers(error) from error
    # Processors and numerical libraries round differently, and word vectors have 32 bits.
    if not np.allclose(values, stored["values"], rtol=1e-4, atol=1e-5, equal_nan=True):
        raise ChangedAnswers(
            f"its {type(estimator).__name__} no longer gives the answers that it gave when saved"
        )


def _ask(estimator: Any, method: str, width: int | None) -> list[float]:
    """One number for each of the fixed texts, or for as many fixed rows of `width` numbers."""
    if method not in _METHODS or (width or 0) > _MAX_WIDTH:
        raise ValueError("the stored answers are not those of any estimator")
    inputs: Any = _TEXTS
    if width is not None:
        inputs = np.sin(np.outer(np.arange(1, 5), np.arange(1, width + 1))) ** 2 / np.sqrt(width)
    with warnings.catch_warnings(), config_context(transform_output="default"):
        warnings.simplefilter("ignore")
        output = getattr(estimator, method)(inputs)
    if not sparse.issparse(output):
        # MultiOutputClassifier gives a table for each output.
        tables = output if isinstance(output, list) else [output]
        output = np.column_stack(tables).astype(np.float64)
    return list(map(float, output @ np.cos(np.arange(output.shape[1]))))
