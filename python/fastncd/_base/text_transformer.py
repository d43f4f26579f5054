"""The base of the pipeline steps that turn texts into texts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, TransformerTags

from fastncd._base.estimator import Estimator


class TextTransformer(TransformerMixin, Estimator):  # type: ignore[misc]
    """A step that learns nothing, and gives one text for each text."""

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The name of the one output column: that of the input column, or ``text``."""
        names = vars(self).get("_input_names", ["text"])
        return np.array(names if input_features is None else input_features, object).ravel()

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.transformer_tags = False, TransformerTags(preserves_dtype=[])
        return tags
