"""Looking inside a model that may be a pipeline. A bare model must not import scikit-learn."""

from typing import Any

from fastncd.neighbors.base import NeighborsBase


def is_pipeline(model: Any) -> bool:
    """Whether `model` is a scikit-learn pipeline."""
    return hasattr(model, "named_steps")


def final_step(model: Any) -> Any:
    """The estimator at the end of a pipeline, or `model` itself."""
    return final_step(model[-1]) if is_pipeline(model) else model


def prepared(model: Any, texts: Any) -> Any:
    """`texts` as they reach the model's final step."""
    if not is_pipeline(model):
        return texts
    return prepared(model[-1], model[:-1].transform(texts) if len(model) > 1 else texts)


def check_fitted(model: Any) -> None:
    """Raise scikit-learn's NotFittedError unless `model` is fitted."""
    if not (isinstance(model, NeighborsBase) and model.__sklearn_is_fitted__()):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)
