"""Looking inside a model that may be a pipeline."""

from typing import Any

from sklearn.pipeline import Pipeline


def final_step(model: Any) -> Any:
    """The estimator at the end of a pipeline, or `model` itself."""
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def prepared(model: Any, texts: Any) -> Any:
    """`texts` as they reach the model's final step."""
    if not isinstance(model, Pipeline):
        return texts
    return prepared(model[-1], model[:-1].transform(texts) if len(model) > 1 else texts)
