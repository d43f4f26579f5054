"""Micro F1 of one classifier a label, on a corpus whose labels are joined by a bar.

FASTNCD_DATA=... python benches/multilabel.py goemotions mixture tfidf-svm tfidf-logistic

The mixture is the compact one.
"""

import sys
import time

from inputs import load_dataset
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from fastncd.methods import make_method

# A text gets each label whose probability is above the threshold. `predict` uses the first.
THRESHOLDS = (0.5, 0.3)


def main(corpus, *methods):
    data, binarizer = load_dataset(corpus), MultiLabelBinarizer()
    train = binarizer.fit_transform(label.split("|") for label in data.train_labels)
    test = binarizer.transform(label.split("|") for label in data.test_labels)
    for method in methods:
        started = time.process_time()
        options = {"compact": True} if method == "mixture" else {}
        model = OneVsRestClassifier(make_method(method, n_jobs=1, **options))
        model.fit(data.train_texts, train)
        probabilities = model.predict_proba(data.test_texts)
        seconds = time.process_time() - started
        scores = (
            f"{f1_score(test, probabilities > threshold, average='micro'):.3f} at {threshold}"
            for threshold in THRESHOLDS
        )
        print(f"{method}: micro F1 {', '.join(scores)}; {seconds:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
