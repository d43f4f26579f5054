"""Explaining a class model: which passages favour which class."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastncd._base.pipelines import is_multilabel
from fastncd.reporting.elements import Element, Heading, Line
from fastncd.scoring.confusions import Label

from .base import Explanation, View
from .characters import decode
from .words import Evidence, describe, split_margin

# Words are told apart this far into a text.
_MAX_BYTES = 256 << 10
# `byte_costs` gives a cost for each class and byte, so a text is cut to keep that table this small.
_MAX_COSTS = 1 << 26


@dataclass(frozen=True)
class ClassExplanation(Evidence, Explanation):
    """The `Evidence` for a class model's prediction against its second choice.

    Attributes
    ----------
    runner_up : str, int or None
        None if the model knows one class only.
    runner_up_confidence : float
    """

    runner_up: Label | None
    runner_up_confidence: float

    def _evidence(self, view: View) -> Iterator[Element]:
        if self.runner_up is None:
            yield Line("The model knows no other class.")
            return
        yield Line(f"Runner-up: {self.runner_up} (confidence {self.runner_up_confidence:.2f})")
        yield Heading(f"Why {self.prediction} and not {self.runner_up}")
        yield from describe(
            self, self.text, (f"for {self.prediction}", f"for {self.runner_up}"), view
        )


@dataclass(frozen=True)
class LabelsExplanation(Explanation):
    """Why a mixture gives a text each of several labels.

    Attributes
    ----------
    evidence : dict of label to Evidence
        For each predicted label, and then for the one that came closest to being predicted.
    """

    evidence: dict[Label, Evidence] = field(repr=False)

    def _evidence(self, view: View) -> Iterator[Element]:
        for label, evidence in self.evidence.items():
            yield Heading(f"Why {label}" if label in self.prediction else f"Why not {label}")
            yield from describe(evidence, self.text, (f"for {label}", f"against {label}"), view)


def explain_classes(
    model: Any, data: bytes, notes: tuple[str, ...]
) -> ClassExplanation | LabelsExplanation:
    """Explain a model that has ``contributions``, or else ``code_lengths`` and ``byte_costs``."""
    is_linear, labels = hasattr(model, "contributions"), model.classes_.tolist()
    head = data[: _MAX_BYTES if is_linear else min(_MAX_BYTES, _MAX_COSTS // len(labels))]
    if len(head) < len(data):
        notes += (f"Only the first {len(head):,} bytes of the text are split into passages.",)

    def weigh(codes: list[int]) -> Evidence:
        """The evidence for the first class, against the second if there is one."""
        signs = np.array([1.0, -1.0][: len(codes)])
        if not is_linear:
            costs = model.byte_costs(head)[codes]
            return split_margin(head, -signs @ costs, 0.0, float(signs @ scores[codes]))
        by_byte, bias = (signs @ part for part in model.contributions(data, codes))
        return split_margin(head, by_byte, float(bias), float(by_byte.sum() + bias))

    scores = np.ravel(model.decision_function([data]) if is_linear else -model.code_lengths([data]))
    # scikit-learn's convention gives one score for two classes.
    scores = np.append(0, scores) if len(scores) < len(labels) else scores
    ranked = (-scores).argsort(kind="stable").tolist()
    if is_multilabel(model):
        (chosen,), (confidences,) = model.predict_labels([data])
        codes = [labels.index(label) for label in chosen]
        codes += [code for code in ranked if code not in codes][:1]
        evidence = {labels[code]: weigh([code]) for code in codes}
        return LabelsExplanation(decode(data), chosen, confidences, notes, evidence)

    first, probabilities = labels.index(model.predict([data])[0]), model.predict_proba([data])[0]
    if scores[first] < scores.max() - 1e-3:
        notes += ("The sample weights decided, and they are not among the contributions.",)
    shared = decode(data), labels[first], float(probabilities[first]), notes
    second = next((code for code in ranked if code != first and np.isfinite(scores[code])), None)
    if second is None:
        return ClassExplanation(*shared, 0.0, 0.0, 0.0, 0.0, (), (), None, 0.0)
    parts: Any = (
        *vars(weigh([first, second])).values(),
        labels[second],
        float(probabilities[second]),
    )
    return ClassExplanation(*shared, *parts)
