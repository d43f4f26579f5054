"""Which test texts a fitted model has seen in training."""

from typing import Any

import numpy as np

from fastncd._base.arrays import Floats
from fastncd._base.pipelines import final_step, prepared
from fastncd._base.texts import Text, Texts, as_list
from fastncd.scoring.duplicates import CopyFinder, fingerprint


def training_similarity(
    model: Any, texts: list[Text], train: Texts | None = None, *, near: bool = True
) -> Floats | None:
    """1 for each text that is a training text, less for a near-copy of one, and 0 for the rest.

    The training texts are `train` and those that the model holds. Without either, the result is
    None. Near-copies take longer to find, and are sought only if `near`.
    """
    final, pairs = final_step(model), []
    if train is not None:
        pairs.append((as_list(train, "train"), texts))
    if hasattr(final, "saved_state") and (held := final.saved_state().get("texts")):
        # The model holds its texts as the cleaner in front of it left them.
        pairs.append((held, as_list(prepared(model, texts))))
    found = [_similarity(known, asked, near) for known, asked in pairs]
    return np.max(found, axis=0) if found else None


def _similarity(known: list[Text], asked: list[Text], near: bool) -> Floats:
    if near:
        return CopyFinder([*known, *asked]).matches(slice(len(known), None), slice(len(known)))[1]
    seen = set(map(fingerprint, known))
    return np.array([fingerprint(text) in seen for text in asked], np.float64)
