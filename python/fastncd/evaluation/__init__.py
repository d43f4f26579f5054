"""Scoring a fitted classifier on labelled texts, and finding a confidence to trust."""

from collections.abc import Sequence
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fastncd._base.arguments import whole_number
from fastncd._base.arrays import Ints, Mask
from fastncd._base.labels import Labels, encode_targets
from fastncd._base.pipelines import check_fitted, final_step, is_multilabel
from fastncd._base.progress import Progress, reporting
from fastncd._base.texts import Texts, as_list
from fastncd.evaluation.answers import Answers, ask
from fastncd.evaluation.records import ClassScore, ConfidentMistake, Threshold
from fastncd.evaluation.result import Evaluation
from fastncd.evaluation.threshold import lowest_proven, short_threshold
from fastncd.reporting.wording import excerpt, listed
from fastncd.scoring import scores
from fastncd.scoring.confidence import check_classifier
from fastncd.scoring.confusions import Label, count_confusions
from fastncd.scoring.duplicates import MIN_SIMILARITY, copy_finder, training_similarity

__all__ = ["MAX_ROWS", "Evaluation", "check_options", "evaluate"]

#: The most test texts, which are held in memory. This many measure an accuracy to within 0.0005.
MAX_ROWS = 5_000_000

_MAX_TOP = 100
_MISTAKES = 20


def evaluate(
    model: Any,
    texts: Texts,
    labels: Labels,
    *,
    precision: float | None = None,
    label: Label | None = None,
    top: int | None = None,
    train: Texts | None = None,
    row_numbers: Sequence[int] | None = None,
    progress: Progress = None,
) -> Evaluation:
    """Score a fitted classifier on labelled texts that it was not fitted on.

    Parameters
    ----------
    model : classifier
        Any fitted classifier or pipeline that takes texts and has ``predict_proba``.
    texts : collection of str or bytes
    labels : collection of labels, or of lists of them, or a 0/1 matrix
        A label that the model lacks marks a text that it should decline, so any answer is wrong.
    precision : float, optional
        Also find the lowest confidence at which this share of the answers is right, with 95%
        certainty. The promise holds for fresh texts from the same source as `texts`.
    label : str or int, optional
        Promise the precision of this class, and not the accuracy of all classes' answers pooled.
    top : int, optional
        Also score this many likeliest labels of each text.
    train : collection of str or bytes, optional
        The training texts, if the model does not hold them. Test rows among them are left out.
    row_numbers : sequence of int, optional
        The number by which the list of mistakes refers to each text. The default counts from 1.
    progress : bool or callable, optional
        True shows a bar. A function is called with (texts done, texts in all).

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from fastncd import NCDClassifier
    >>> model = NCDClassifier().fit(["red red wine", "green green grass"], ["drink", "plant"])
    >>> result = evaluate(model, ["more red wine", "green tea"], ["drink", "drink"])
    >>> result.accuracy, result.mistakes[0].text
    (0.5, 'green tea')
    """
    check_options(precision, label, top)
    check_classifier(model)
    if getattr(model, "classes_", None) is None:
        check_fitted(model)
    texts = as_list(texts)
    if not 1 <= len(texts) <= MAX_ROWS:
        raise ValueError(f"evaluate takes from 1 to {MAX_ROWS:,} texts, not {len(texts):,}")
    rows = range(1, len(texts) + 1) if row_numbers is None else list(map(int, row_numbers))
    if len(rows) != len(texts):
        raise ValueError(f"there are {len(texts):,} texts but {len(rows):,} row numbers")
    known, several = model.classes_.tolist(), is_multilabel(model)
    code = None if label is None else int(scores.class_numbers(list(known), [label])[0])
    if code == len(known):
        raise ValueError(f"`label` is {label!r:.60}, but the model's classes are {listed(known)}")
    classes, truth = _true_labels(model, labels, len(texts))

    seen = training_similarity(model, texts, train, 1 if precision is None else MIN_SIMILARITY)
    similarity = np.zeros(len(texts)) if seen is None else seen
    if not (fresh := similarity < 1).any():
        raise ValueError("every test text is a training text, and says nothing about new texts")
    texts, rows, truth = list(compress(texts, fresh)), list(compress(rows, fresh)), truth[fresh]
    ks = sorted({1, 3, 5, top or 1} if several else {1, top} if top else ())
    with reporting(progress, "Evaluating") as report:
        answers, hits = ask(model, texts, truth, max(ks, default=1), report)

    predicted = csr_matrix((np.ones_like(answers.codes), answers[:2]), truth.shape)
    examples = scores.example_ids(copy_finder(texts).groups(), truth)
    overall, bins = scores.score(truth, predicted, examples), answers.calibration()
    unknown, near = truth[:, len(known) :].getnnz(1) > 0, similarity[fresh] > 0
    meant = answers if code is None else answers.where(answers.codes == code)
    threshold = None
    if precision is not None:
        sought = truth.nnz if code is None else truth[:, code].nnz
        wanted = float(precision), None if code is None else known[code]
        threshold = _threshold(meant, examples, near, unknown, sought, *wanted)

    def mistake(answer: int) -> ConfidentMistake:
        row, code, confidence, _ = (column[answer].item() for column in answers)
        true = [classes[number] for number in truth[row].indices]
        text = excerpt(texts[row])
        return ConfidentMistake(
            rows[row], text, true if several else true[0], classes[code], confidence
        )

    surest = np.argsort(-answers.confidence, kind="stable")
    gaps = sum(b.count * abs(b.accuracy - b.confidence) for b in bins)
    return Evaluation(
        n_texts=len(texts),
        several_labels=several,
        n_training_rows=None if seen is None else int(np.sum(~fresh)),
        n_near_training_rows=int(near.sum()) if threshold else None,
        effective_size=scores.effective_size(examples),
        accuracy=overall.accuracy,
        micro_f1=overall.micro_f1,
        interval=overall.interval,
        macro_f1=overall.macro_f1,
        precision_at={k: float(hits[:, :k].sum() / (k * len(texts))) for k in ks},
        recall_at={k: float(hits[:, :k].sum() / max(truth.nnz, 1)) for k in ks},
        classes=_class_scores(truth, predicted, classes),
        unknown_labels=classes[len(known) :],
        n_unknown=int(unknown.sum()),
        confusions=[] if several else count_confusions(truth.indices, answers.codes, classes),
        calibration_error=gaps / max(len(answers.rows), 1),
        calibration=bins,
        curve=meant.curve_points(examples),
        mistakes=list(map(mistake, surest[~answers.right[surest]][:_MISTAKES])),
        threshold=threshold,
    )


def check_options(precision: object, label: object, top: object) -> None:
    """Refuse options of `evaluate` that are wrong for any model."""
    if precision is not None and not (isinstance(precision, Real) and 0 < float(precision) < 1):
        raise ValueError(f"`precision` is a share between 0 and 1, such as 0.95, not {precision!r}")
    if label is not None and precision is None:
        raise ValueError("`label` names the class whose precision to promise: give `precision` too")
    if top is not None:
        whole_number("`top`", top, 1, _MAX_TOP)


def _true_labels(model: Any, labels: Labels, n_texts: int) -> tuple[list[Label], csr_matrix]:
    """The model's classes followed by the labels that it lacks, and the rows' matrix over them."""
    classes = model.classes_.tolist()
    targets = encode_targets(labels, n_texts, like=getattr(final_step(model), "label_form_", None))
    if targets.form != "single" and not is_multilabel(model):
        raise ValueError("the texts have several labels, but the model was fitted on one a text")
    if targets.form in ("dense", "sparse"):
        if (width := len(targets.classes)) != len(classes):
            raise ValueError(f"labels has {width:,} columns for {len(classes):,} classes")
        targets = targets._replace(classes=model.classes_)
    return classes, scores.label_matrix(targets, classes)


def _class_scores(
    truth: csr_matrix, predicted: csr_matrix, classes: list[Label]
) -> list[ClassScore]:
    columns = (x.tolist() for x in (*scores.class_scores(truth, predicted), truth.getnnz(0)))
    return list(compress(map(ClassScore, classes, *columns), (truth + predicted).getnnz(0)))


def _threshold(
    answers: Answers,
    examples: Ints,
    near: Mask,
    unknown: Mask,
    n_labels: int,
    precision: float,
    label: Label | None,
) -> Threshold:
    # A model may remember a near-copy of a training row, which is then no evidence about new texts.
    proof = answers.where(~near[answers.rows]).curve(examples)
    asked = precision, label, float(proof.size[-1:].sum())
    if (entry := lowest_proven(proof, precision)) is None:
        return Threshold(*asked)
    kept = answers.where(answers.confidence >= (least := short_threshold(proof, entry)))
    return Threshold(
        *asked,
        min_confidence=least,
        coverage=len(kept.rows) / len(answers.rows),
        observed_precision=float(kept.right.mean()),
        recall=float(kept.right.sum() / n_labels),
        unknown_accepted=int(unknown[kept.rows].sum()),
    )
