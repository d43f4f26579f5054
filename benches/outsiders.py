"""Print how well confidence alone tells texts of no class: ``python benches/outsiders.py``.

The model is trained on banking77. The outsiders are Quora questions, or the test texts of every
fifth intent, which is then left out of training.
"""

import numpy as np
from inputs import load_dataset
from sklearn.metrics import roc_auc_score

from fastncd.methods import make_method


def separation(model, insiders, outsiders):
    """The area under the ROC curve, and the share of outsiders with a confidence of 0.9 or more."""
    inside, outside = (model.predict_proba(texts).max(axis=1) for texts in (insiders, outsiders))
    area = roc_auc_score([1] * len(inside) + [0] * len(outside), [*inside, *outside])
    return f"AUC {area:.3f}, {np.mean(outside >= 0.9):.1%} reach 0.9"


def main():
    texts, labels, queries, truth = (np.array(part, object) for part in load_dataset("banking77"))
    for method in "mixture", "ppm":
        model = make_method(method).fit(texts, labels)
        questions = load_dataset("quora_insincere").test_texts
        print(f"{method}, Quora questions: {separation(model, queries, questions)}")
        for first in range(5):
            left_out = np.unique(labels)[first::5]
            kept, known = ~np.isin(labels, left_out), ~np.isin(truth, left_out)
            model.fit(texts[kept], labels[kept])
            found = separation(model, queries[known], queries[~known])
            print(f"{method}, every fifth intent from number {first + 1}: {found}")


if __name__ == "__main__":
    main()
