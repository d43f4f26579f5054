"""Looking inside a model that may be a scikit-learn pipeline, without importing scikit-learn."""

import sys
from typing import Any

from fastncd._base.estimator import Estimator


def is_pipeline(model: Any) -> bool:
    """Whether `model` is a scikit-learn pipeline. None can exist until its module is imported."""
    module = sys.modules.get("sklearn.pipeline")
    return module is not None and isinstance(model, module.Pipeline)


def final_step(model: Any) -> Any:
    """The estimator at the end of a pipeline, or `model` itself."""
    return final_step(model[-1]) if is_pipeline(model) else model


def prepared(model: Any, texts: Any) -> Any:
    """`texts` as they reach the model's final step."""
    if not is_pipeline(model):
        return texts
    for _, step in model.steps[:-1]:
        if step not in (None, "passthrough"):
            texts = step.transform(texts)
    return prepared(model[-1], texts)


def is_multilabel(model: Any) -> bool:
    """Whether a fitted estimator or pipeline, ours or not, gives several labels a text."""
    final = final_step(model)
    if hasattr(final, "label_form_"):
        return bool(final.label_form_ != "single")
    return bool(getattr(final, "multilabel_", False))


def check_fitted(model: Any) -> None:
    """Raise scikit-learn's ``NotFittedError`` unless `model`, ours or not, is fitted."""
    if isinstance(model, Estimator):
        model.check_fitted()
    else:
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)
