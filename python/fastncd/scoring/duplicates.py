"""Finding the texts that repeat others. The extension holds the rule.

*Duplicates* are equal apart from the amount of white space, and have a similarity of 1.
*Near-copies* have a lower one.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from fastncd import _native
from fastncd._base.arrays import Floats, Ints
from fastncd._base.pipelines import final_step, prepared
from fastncd._base.texts import Text, Texts, as_bytes, as_list

#: Texts are near-copies from this similarity up: about one word in ten is changed.
MIN_SIMILARITY = 0.8


def fingerprints(texts: Texts) -> list[bytes]:
    """For each text, a short key that it shares with its duplicates, and no other texts.

    >>> len(set(fingerprints(["my card", " my  card", "My card"])))
    2
    """
    return _native.fingerprints(as_bytes(texts))


def copy_finder(texts: Texts, similarity: float = MIN_SIMILARITY) -> _native.CopyFinder:
    """The object that finds the texts that repeat an earlier one. It may miss a near-copy.

    >>> finder = copy_finder(["my card, ref 1041", "hello", "MY CARD (ref 77)", "hello "])
    >>> [part.tolist() for part in finder.matches(slice(2, 4), among=slice(2))]
    [[0, 1], [0.99, 1.0]]
    >>> finder.groups().tolist()
    [0, 1, 0, 1]
    """
    return _native.CopyFinder(as_bytes(texts), similarity)


def group_equal(items: Iterable[Hashable]) -> Ints:
    """Number the distinct items in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items], np.intp)


def training_similarity(
    model: Any, texts: list[Text], train: Texts | None = None, least: float = MIN_SIMILARITY
) -> Floats | None:
    """Each text's similarity to a training text, or 0 if that is below `least`.

    The training texts are `train` and those that the model holds. Without either, the result is
    None.
    """
    final, pairs = final_step(model), []
    if train is not None:
        pairs.append((as_list(train, "train"), texts))
    if hasattr(final, "saved_state") and (held := final.saved_state().get("texts")):
        # The model holds its texts as the cleaner in front of it left them.
        pairs.append((held, as_list(prepared(model, texts))))
    found = [
        copy_finder([*known, *asked], least).matches(slice(len(known), None), slice(len(known)))[1]
        for known, asked in pairs
    ]
    return np.max(found, axis=0) if found else None
