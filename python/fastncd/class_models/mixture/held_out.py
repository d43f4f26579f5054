"""What the n-gram model and the SVM say of training texts that they were not trained on."""

from typing import NamedTuple

import numpy as np

from fastncd import _native
from fastncd._base.arrays import Floats, Ints
from fastncd.class_models.mixture.examples import Examples
from fastncd.class_models.mixture.softmax import Choices

#: The savings by kind of phrase and view, the SVM's margin, and the log of the class's size.
N_FEATURES = _native.PhraseTrainer.FEATURES + 1
MARGIN, LOG_SIZE = N_FEATURES - 2, N_FEATURES - 1

_FOLDS = 5
# More held-out texts than this would barely move the weights.
_MAX_TEXTS = 6_000
# The most (text, class) margins that one fold holds in memory.
_MAX_MARGINS = 30_000_000
# Each fold takes one training, whose work is about the texts' bytes times the classes. Folds are
# left out once they exceed this in all.
_MAX_WORK = 1e9


class HeldOutChoices(NamedTuple):
    """The held-out examples' rows and their choices, and the fold of every example."""

    rows: Ints
    choices: Choices
    folds: Ints


def make_trainer(
    examples: Examples, start_boost: float, *, words_only: bool = False
) -> _native.PhraseTrainer:
    """Cut the examples into phrases."""
    codes, weights = examples.codes.tolist(), examples.weights().tolist()
    return _native.PhraseTrainer(
        examples.texts, codes, weights, examples.n_classes, start_boost, words_only
    )


def hold_out(
    trainer: _native.PhraseTrainer, examples: Examples, threads: int
) -> HeldOutChoices | None:
    """Cross-validate, unless fewer than two classes have two or more texts."""
    # A class with one text cannot be held out. It is left out of the softmax too, where it would
    # always be the wrong answer.
    testable = examples.sizes() > 1
    if testable.sum() < 2:
        return None
    # Classes are trained eight at a time, so fewer take as long.
    work = (examples.lengths().sum() + 1) * max(examples.n_classes, 8)
    n_used = int(
        np.clip(min(_FOLDS * _MAX_TEXTS / len(examples.texts), _MAX_WORK / work), 1, _FOLDS)
    )
    folds = examples.folds(_FOLDS, staggered=n_used < _FOLDS)
    eligible = testable[examples.codes]
    parts, most = [], min(_MAX_TEXTS, _MAX_MARGINS // examples.n_classes)
    for fold in np.unique(folds[eligible])[:n_used]:
        rows = np.flatnonzero(eligible & (folds == fold))
        # The limit must not part the examples of one text.
        rows = rows[examples.groups[rows] <= examples.groups[rows[:most][-1]]]
        parts.append((rows, describe(trainer, examples, rows, threads)))
    choices = Choices(*map(np.concatenate, zip(*(choices for _, choices in parts), strict=True)))
    choices.offsets[~testable[choices.classes]] = -np.inf
    return HeldOutChoices(np.concatenate([rows for rows, _ in parts]), choices, folds)


def describe(
    trainer: _native.PhraseTrainer, examples: Examples, rows: Ints, threads: int
) -> Choices:
    """The choices of the examples at the sorted `rows`, under a model of all other examples."""
    fold = np.isin(np.arange(len(examples.texts)), rows)
    sampled, multiplicities, evidence = trainer.hold_out(fold.tolist(), threads)
    classes = sampled.reshape(len(rows), -1).astype(np.intp)
    sizes = log_sizes(examples)[classes]
    features = np.dstack([evidence.reshape(*classes.shape, -1), sizes.astype(np.float32)])
    # A softmax ignores what all classes share, and leaving it in would cost precision.
    features -= features.mean(axis=1, keepdims=True)
    offsets = np.log(multiplicities.reshape(classes.shape), dtype=np.float64)
    return Choices(features, classes, offsets, examples.weights()[rows])


def log_sizes(examples: Examples) -> Floats:
    """The log of one more than each class's weight."""
    return np.asarray(np.log1p(np.bincount(examples.codes, examples.weights(), examples.n_classes)))
