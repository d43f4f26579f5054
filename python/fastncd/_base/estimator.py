"""scikit-learn's estimator interface, without importing scikit-learn.

Importing scikit-learn takes several times as long as loading a model and predicting with it. So
fastncd's estimators follow its documented interface instead of inheriting from ``BaseEstimator``,
and import it only inside the methods that serve its tools. A program that fits, loads or predicts
with one of fastncd's classifiers therefore never imports it.
"""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from sklearn.utils import Tags

    from fastncd._base.arrays import Floats
    from fastncd._base.labels import Classes, LabelForm, Labels
    from fastncd._base.texts import Texts

_Self = TypeVar("_Self", bound="Estimator")


@functools.cache
def default_parameters(cls: type) -> Mapping[str, Any]:
    """The default of each of an estimator class's parameters, sorted by name."""
    return {name: p.default for name, p in sorted(inspect.signature(cls).parameters.items())}


class Estimator:
    """An estimator whose input is one column of texts.

    The constructor of a subclass stores each argument, unchanged, under the argument's name.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments by name. None is an estimator, so `deep` is unused."""
        return {name: getattr(self, name) for name in default_parameters(cast(type, type(self)))}

    def set_params(self: _Self, **parameters: Any) -> _Self:
        """Change some of the constructor's arguments, and return the estimator."""
        known = self.get_params()
        if unknown := sorted(parameters.keys() - known.keys()):
            raise ValueError(
                f"Invalid parameter {unknown[0]!r} for estimator {self}. "
                f"Valid parameters are: {list(known)}."
            )
        vars(self).update(parameters)
        return self

    def check_fitted(self) -> None:
        """Raise scikit-learn's ``NotFittedError`` unless the estimator is fitted."""
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")

    def __sklearn_is_fitted__(self) -> bool:
        return "classes_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import InputTags, Tags, TargetTags

        texts = InputTags(one_d_array=True, two_d_array=False, string=True)
        return Tags(estimator_type=None, target_tags=TargetTags(required=False), input_tags=texts)

    def get_metadata_routing(self) -> Any:
        """Say which metadata, such as ``sample_weight``, scikit-learn's routing should pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        # scikit-learn's `clone` copies the attribute of this name.
        if "_metadata_request" in vars(self):
            return copy.deepcopy(vars(self)["_metadata_request"])
        request = MetadataRequest(owner=type(self).__name__)
        for name in "fit", "partial_fit", "score":
            method = getattr(self, name, None)
            if method and "sample_weight" in inspect.signature(method).parameters:
                getattr(request, name).add_request(param="sample_weight", alias=None)
        return request

    def __repr__(self) -> str:
        defaults = default_parameters(cast(type, type(self)))
        changed = (
            f"{name}={value!r:.200}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str:
        from sklearn.utils import estimator_html_repr

        return str(estimator_html_repr(self))


def _request_setter(method: str) -> Any:
    """A ``set_..._request`` method, which exists only on an estimator that has `method`."""

    def set_request(estimator: Any, **aliases: bool | str | None) -> Any:
        request = estimator.get_metadata_routing()
        for name, alias in aliases.items():
            getattr(request, method).add_request(param=name, alias=alias)
        estimator._metadata_request = request
        return estimator

    return property(lambda self: getattr(self, method) and functools.partial(set_request, self))


class Classifier(Estimator):
    """An estimator that predicts labels."""

    classes_: Classes
    #: How the training labels were given, and so how `predict` answers.
    label_form_: LabelForm = "single"
    #: Whether `fit` takes several labels a text.
    takes_several_labels: ClassVar[bool] = False

    if TYPE_CHECKING:

        def predict(self, X: Texts) -> Any: ...

        def predict_proba(self, X: Texts) -> Floats: ...

    def predict_top(self, X: Texts, k: int) -> tuple[NDArray[Any], Floats]:
        """Return each text's `k` likeliest labels and their probabilities, the likeliest first.

        Both arrays have a row for each text, and `k` columns or one for each class if that is less.
        """
        from fastncd._base.ranking import top_in_blocks

        self.check_fitted()
        return top_in_blocks(self, X, k)

    def score(self, X: Texts, y: Labels, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of the texts `X` that get exactly their label, or labels, in `y`."""
        from fastncd._base.ranking import exact_matches

        return exact_matches(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags(multi_label=self.takes_several_labels)
        tags.target_tags.required = True
        return tags

    set_fit_request = _request_setter("fit")
    set_partial_fit_request = _request_setter("partial_fit")
    set_score_request = _request_setter("score")
