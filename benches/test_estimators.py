"""The neighbour estimators beside the same job in plain Python, from tiny sets to large."""

import gzip
import heapq
from collections import Counter

import pytest

from fastncd import NCDClassifier, NearestNeighbors

K = 5
SETS = [("sample", 10), ("agnews", 1_000), ("reddit_titles", 100_000)]


class PlainClassifier:
    def __init__(self, texts, labels):
        self.texts, self.labels = [text.encode() for text in texts], labels
        self.sizes = [len(gzip.compress(text)) for text in self.texts]

    def nearest(self, text):
        query = text.encode()
        size = len(gzip.compress(query))
        distances = [
            (len(gzip.compress(query + b" " + other)) - min(size, its)) / max(size, its)
            for other, its in zip(self.texts, self.sizes, strict=True)
        ]
        return heapq.nsmallest(K, range(len(distances)), key=distances.__getitem__)

    def predict(self, text):
        return Counter(self.labels[index] for index in self.nearest(text)).most_common(1)[0][0]


@pytest.mark.parametrize("job", ["fit", "predict one text", "predict a batch", "kneighbors"])
@pytest.mark.parametrize(("name", "size"), SETS)
def test_estimators(race, dataset, name, size, job):
    data = dataset(name)
    texts, labels = data.train_texts[:size], data.train_labels[:size]
    one, batch = data.test_texts[:1], data.test_texts[: max(2, 20_000 // size)]
    plain = PlainClassifier(texts, labels)
    model, finder = NCDClassifier(K).fit(texts, labels), NearestNeighbors(K).fit(texts)
    python, ours, items = {
        "fit": (
            lambda: PlainClassifier(texts, labels),
            lambda: NCDClassifier(K).fit(texts, labels),
            size,
        ),
        "predict one text": (lambda: plain.predict(one[0]), lambda: model.predict(one), 1),
        "predict a batch": (
            lambda: list(map(plain.predict, batch)),
            lambda: model.predict(batch),
            len(batch),
        ),
        "kneighbors": (
            lambda: list(map(plain.nearest, batch)),
            lambda: finder.kneighbors(batch),
            len(batch),
        ),
    }[job]
    race(f"{job}, k={K}, {size:,} texts", {"python": python, "fastncd": ours}, items=items)
