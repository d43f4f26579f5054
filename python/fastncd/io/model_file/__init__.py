"""Saving and loading models: one versioned file that holds data and no code."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastncd._base.atomic import PathLike, atomic_path
from fastncd._base.pipelines import check_fitted
from fastncd.io.model_file import foreign
from fastncd.io.model_file.archive import MAX_MODEL_BYTES, is_model, reading, writing
from fastncd.io.model_file.values import check_saveable, decode, encode

__all__ = [
    "MAX_MODEL_BYTES",
    "Saved",
    "check_saveable",
    "is_model",
    "load",
    "read_model",
    "save",
    "write_model",
]


@dataclass(frozen=True)
class Saved:
    """All that a model file holds."""

    model: Any
    #: The row of each training text in its file, if the model was fitted on one.
    training_rows: NDArray[np.integer[Any]] | None
    #: The same for equal files, and different for others.
    fingerprint: str
    #: What the adapter for fastText keeps of a model that it saved.
    fasttext: object = None


def save(model: Any, path: PathLike, *, training_rows: ArrayLike | None = None) -> None:
    """Write a fitted model to one file. If this fails, an earlier file of that name is kept.

    This is the way to keep a model: later releases open the file, while a pickle is for the release
    that wrote it only. The file of a neighbour model or a `CrossEntropyClassifier` contains the
    training texts.

    Parameters
    ----------
    model : estimator
        One of fastncd's estimators or baselines; or a ``Pipeline``, ``ColumnTransformer``,
        ``FeatureUnion``, ``OneVsRestClassifier``, ``MultiOutputClassifier`` or
        ``CalibratedClassifierCV`` of them.
    path : str or path
    training_rows : array of int, optional
        The number by which the commands refer to each training text. The default counts from 1.

    Examples
    --------
    >>> from fastncd import NCDClassifier
    >>> path = getfixture("tmp_path") / "model.ncd"
    >>> save(NCDClassifier().fit(["red red wine", "green grass"], ["drink", "plant"]), path)
    >>> load(path).predict(["more red wine"]).tolist()
    ['drink']
    """
    rows = {} if training_rows is None else {"training_rows": np.asarray(training_rows, "<i8")}
    write_model(model, path, **rows)


def write_model(model: Any, path: PathLike, **notes: Any) -> None:
    """Write a fitted model, and beside it the plain data of `notes`."""
    check_fitted(model)
    with atomic_path(path) as temporary, writing(temporary) as archive:
        for name, value in {"model": model, **notes}.items():
            archive.manifest[name] = encode(value, archive)


def load(path: PathLike) -> Any:
    """Read a model that `save` or ``fastncd fit`` wrote. No code in the file is run.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or comes from a newer version of fastncd; or if it
        holds an estimator that gives other answers under the installed scikit-learn.
    """
    return read_model(path).model


def read_model(path: PathLike, **parameters: Any) -> Saved:
    """Read a model file. `parameters` replace the saved ones in every step that has them."""
    with reading(path) as archive:
        with foreign.version_checked(archive, path):
            model = decode(archive.manifest["model"], archive, parameters)
            check_fitted(model)
        rows = decode(archive.manifest.get("training_rows"), archive, {})
        if rows is not None and (rows.dtype.kind != "i" or rows.ndim != 1):
            raise ValueError("the training rows are not a list of numbers")
        fasttext = decode(archive.manifest.get("fasttext"), archive, {})
        return Saved(model, rows, archive.fingerprint(), fasttext)
