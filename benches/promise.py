"""How often the promise of ``evaluate --precision`` is broken on real texts.

    FASTNCD_DATA=... python benches/promise.py banking77 trec

A mixture is fitted on a third of a corpus, and the rest stands for all fresh texts. Each trial
draws a test file from the rest and finds its threshold. The promise is broken if the rest falls
short of the precision at that threshold, which may happen in 5% of the trials.
"""

import sys
from collections import Counter

import numpy as np
from inputs import load_dataset

from fastncd import MixtureClassifier, evaluate

TRIALS, ROWS, COPIES = 200, 500, 5


class Remembered:
    """A model's probabilities for some texts, computed once for all trials."""

    def __init__(self, model, texts):
        self.classes_ = model.classes_
        self.rows = dict(zip(texts, model.predict_proba(texts), strict=True))

    def predict_proba(self, texts):
        return np.array([self.rows[text] for text in texts])


def simulate(name):
    data, rng = load_dataset(name), np.random.default_rng(0)
    texts = np.array(data.train_texts + data.test_texts, object)
    labels = np.array(data.train_labels + data.test_labels, object)
    n_train = min(len(texts) // 3, 3_000)
    train, fresh = np.arange(n_train), np.arange(n_train, len(texts))
    fresh = fresh[~np.isin(texts[fresh], texts[train])][:10_000]
    copies = np.array([[f"{t} Ref {rng.integers(10**7)}" for _ in range(COPIES)] for t in texts])
    mixture = MixtureClassifier(n_jobs=1).fit(texts[train], labels[train])
    model = Remembered(mixture, [*texts[train], *texts[fresh], *copies[fresh].ravel()])
    commonest = Counter(labels).most_common(1)[0][0]
    cases = {
        "distinct texts": (texts[:, None], 0, {}),
        "five reference numbers each": (copies.astype(object), 0, {}),
        "a third are training rows": (texts[:, None], ROWS // 2, {"train": texts[train]}),
        "the commonest class": (texts[:, None], 0, {"label": commonest}),
    }
    for case, (forms, n_seen, options) in cases.items():
        table, truth = model.predict_proba(forms[fresh].ravel()), labels[fresh].repeat(len(forms.T))
        predicted, confidence = model.classes_[table.argmax(axis=1)], table.max(axis=1)
        meant = predicted == options.get("label", predicted)
        right, confidence = (predicted == truth)[meant], confidence[meant]
        # Just above the precision without a threshold, a promise is the easiest to break.
        precision = right.mean() + 0.05 * (1 - right.mean())
        promised = broken = 0
        for _ in range(TRIALS):
            rows = np.append(rng.choice(fresh, ROWS), rng.choice(train, n_seen))
            test = forms[rows].ravel(), labels[rows].repeat(len(forms.T))
            least = evaluate(model, *test, precision=precision, **options).min_confidence
            if least is not None:
                promised += 1
                broken += right[confidence >= least].mean() < precision
        print(f"{name}, {case}: {precision:.3f} promised {promised}, broken {broken} of {TRIALS}")


if __name__ == "__main__":
    for corpus in sys.argv[1:] or ["banking77"]:
        simulate(corpus)
