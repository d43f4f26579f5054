"""Telling scikit-learn that an estimator takes texts."""

from sklearn.base import BaseEstimator
from sklearn.utils import Tags


class TextEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose input is a flat collection of texts."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags
