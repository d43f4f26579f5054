"""Why a text got its label."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastncd._base.pipelines import check_fitted, final_step, prepared
from fastncd._base.texts import Text, as_bytes, text_bytes
from fastncd.neighbors.classifier import NCDClassifier

from .base import Explanation
from .classes import ClassExplanation, LabelsExplanation, explain_classes
from .copies import Pair, Passage, Symbol
from .votes import Neighbor, VoteExplanation, explain_vote
from .words import Contribution, Evidence

#: The name of `Contribution` in 0.2.0.
Pull = Contribution

__all__ = [
    "ClassExplanation",
    "Contribution",
    "Evidence",
    "Explanation",
    "LabelsExplanation",
    "Neighbor",
    "Pair",
    "Passage",
    "Pull",
    "Symbol",
    "VoteExplanation",
    "explain",
]


def explain(
    model: Any, text: Text, *, training_rows: ArrayLike | None = None
) -> VoteExplanation | ClassExplanation | LabelsExplanation:
    """Show why a model gives one text its label.

    Parameters
    ----------
    model : estimator
        A fitted `NCDClassifier`, `CrossEntropyClassifier` or `MixtureClassifier`, or a pipeline
        that ends in one. Texts are shown as they reach that last step.
    text : str or bytes
    training_rows : sequence of int, optional
        The number to show for each training text. The default counts from 1.

    Returns
    -------
    VoteExplanation, ClassExplanation or LabelsExplanation
        Print it, let a notebook display it, or call its ``to_html``.

    Examples
    --------
    >>> from fastncd import NCDClassifier
    >>> texts = ["the striker scored a late goal", "the bank raised interest rates"]
    >>> model = NCDClassifier(1).fit(texts, ["sport", "money"])
    >>> why = explain(model, "Will interest rates fall?")
    >>> why.prediction, [passage.text for passage in why.neighbors[0].pair.passages]
    ('money', [' ra', ' interest rates'])
    """
    given, final = text_bytes(text), final_step(model)
    if not (isinstance(final, NCDClassifier) or hasattr(final, "byte_costs")):
        raise TypeError(
            "explain works on classifiers that use compression (NCDClassifier, "
            f"CrossEntropyClassifier and MixtureClassifier), not on {type(final).__name__}"
        )
    check_fitted(final)
    (data,) = as_bytes(prepared(model, [text]), "the cleaned text")
    notes = ("Texts are shown as they are after cleaning.",) if data != given else ()
    if isinstance(final, NCDClassifier):
        rows = None if training_rows is None else np.ravel(training_rows).tolist()
        return explain_vote(final, data, rows, notes)
    return explain_classes(final, data, notes)
