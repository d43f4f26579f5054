"""Fit the mixture's built-in weights: ``python benches/built_in_weights.py``.

They are fitted on many small tasks drawn from the training rows of corpora that the accuracy table
does not score. Run this after any change to the mixture's features.
"""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from inputs import load_dataset

from fastncd.class_models import mixture
from fastncd.class_models.mixture.evidence import N_FEATURES, Evidence
from fastncd.class_models.mixture.softmax import fit_softmax
from fastncd.class_models.mixture.weights import centred, spreads

# The number of tasks to draw from each corpus, and how many of its texts are joined into one.
SOURCES = [
    ("reddit_titles", 150, 1),
    ("reddit_titles", 100, 4),
    ("reddit_titles", 100, 20),
    ("masakhanews_amh", 40, 1),
    ("sample", 60, 1),
]
CLASS_COUNTS = (2, 3, 4, 6, 8, 12, 20, 32, 64)
SHOTS = (1, 2, 5, 5, 10, 20, 50)
QUERIES = 48
FIRMNESS = 5000.0


def load_classes(name):
    """The distinct training texts of each class."""
    data, by_label = load_dataset(name), defaultdict(list)
    for text, label in dict(zip(data.train_texts, data.train_labels, strict=True)).items():
        by_label[label].append(text.encode())
    return list(by_label.values())


def lengthen(classes, joined, random):
    """Stand-ins for long texts: about `joined` short ones, of which most are off the topic."""
    spare = [text for texts in classes for text in texts[len(texts) // 2 :]]
    longer = []
    for texts in classes:
        own, made = texts[: len(texts) // 2], []
        while len(own) > joined:
            count = random.integers(joined // 2, 3 * joined // 2 + 1)
            topical = random.random(count) < joined**-0.5
            parts = [
                own.pop() if on and own else spare[random.integers(len(spare))] for on in topical
            ]
            made.append(b". ".join(parts))
        longer.append(made)
    return longer


def draw_task(classes, random):
    """The features and the classes of some texts, under a model of a few others."""
    n_classes = min(len(classes), random.choice(CLASS_COUNTS))
    shots, skew = random.choice(SHOTS), random.choice([0, 0, 0.7])
    sizes = np.ceil(shots * random.lognormal(0, skew, n_classes)).astype(int)
    asked = random.multinomial(QUERIES, sizes / sizes.sum())
    train, codes, queries, truth = [], [], [], []
    for code, chosen in enumerate(random.permutation(len(classes))[:n_classes]):
        texts = [classes[chosen][row] for row in random.permutation(len(classes[chosen]))]
        size = min(sizes[code], 2 * len(texts) // 3)
        train += texts[:size]
        queries += texts[size:][: asked[code]]
        codes += [code] * size
        truth += [code] * (len(queries) - len(truth))
    return centred(Evidence(train, np.array(codes), n_classes, 1).features(queries, 1)), truth


def draw_tasks(name, count, joined):
    classes, random = load_classes(name), np.random.default_rng(0)
    if joined > 1:
        classes = lengthen(classes, joined, random)
    classes = [texts for texts in classes if len(texts) >= 3]
    return [draw_task(classes, random) for _ in range(count)]


def fit(tasks):
    """The weights and the spreads. Tasks are padded to one width with classes that cannot win."""
    spread = np.sqrt(np.mean([spreads(features) ** 2 for features, _ in tasks], axis=0))
    padded, offsets, width = [], [], max(CLASS_COUNTS)
    for features, _ in tasks:
        n_texts, n_classes, _ = features.shape
        padded.append(np.pad(features, [(0, 0), (0, width - n_classes), (0, 0)]))
        offsets += [np.where(np.arange(width) < n_classes, 0, -np.inf)] * n_texts
    weights, _ = fit_softmax(
        np.concatenate(padded),
        np.concatenate([truth for _, truth in tasks]),
        np.array(offsets),
        np.empty(0, np.intp),
        np.zeros(N_FEATURES),
        np.diag(FIRMNESS * spread**2),
    )
    return weights, spread


if __name__ == "__main__":
    fitted = fit([task for source in SOURCES for task in draw_tasks(*source)])
    weights, spread = ([float(f"{value:.4g}") for value in values] for values in fitted)
    path = Path(mixture.__file__).with_name("built_in.json")
    path.write_text(json.dumps({"weights": weights, "spreads": spread}) + "\n")
    print(f"wrote {path}")
