"""Fit the mixture's built-in weights: ``python benches/built_in_weights.py``.

They are fitted on many small tasks drawn from the training rows of corpora that the accuracy table
does not score. Run this after any change to the mixture's features.
"""

import json
from pathlib import Path

import numpy as np
from inputs import load_dataset

from fastncd import mixture
from fastncd._labels import encode_labels
from fastncd._texts import as_bytes
from fastncd.mixture.evidence import N_FEATURES, Evidence
from fastncd.mixture.softmax import fit_softmax
from fastncd.mixture.weights import centred, spreads

# The number of tasks to draw from each corpus.
TASKS = {"reddit_titles": 400, "masakhanews_amh": 60, "quora_insincere": 20, "sample": 60}
MAX_CLASSES = 16
SHOTS = (1, 2, 5, 5, 10, 20, 50, 150)
QUERIES = 60
FIRMNESS = 200.0


def draw_task(texts, rows_by_class, random):
    """The features and the classes of some texts, under a model of a few others."""
    n_classes = min(len(rows_by_class), random.integers(2, MAX_CLASSES + 1))
    shots, skew = random.choice(SHOTS), random.choice([0, 0, 0.7])
    sizes = np.ceil(shots * random.lognormal(0, skew, n_classes)).astype(int)
    train, codes, queries, truth = [], [], [], []
    for code, chosen in enumerate(random.permutation(len(rows_by_class))[:n_classes]):
        rows = random.permutation(rows_by_class[chosen])
        size = min(sizes[code], 2 * len(rows) // 3)
        asked = rows[size:][: round(QUERIES * sizes[code] / sizes.sum())]
        train += [texts[row] for row in rows[:size]]
        queries += [texts[row] for row in asked]
        codes += [code] * size
        truth += [code] * len(asked)
    return centred(Evidence(train, np.array(codes), n_classes, 1).features(queries, 1)), truth


def draw_tasks(name, count):
    data, random = load_dataset(name), np.random.default_rng(0)
    labelled = dict(zip(as_bytes(data.train_texts), data.train_labels, strict=True))
    classes, codes = encode_labels(labelled.values(), len(labelled))
    rows_by_class = [np.flatnonzero(codes == code) for code in range(len(classes))]
    texts = list(labelled)
    return [draw_task(texts, rows_by_class, random) for _ in range(count)]


def fit(tasks):
    """The weights and the spreads. Tasks are padded to one width with classes that cannot win."""
    spread = np.sqrt(np.mean([spreads(features) ** 2 for features, _ in tasks], axis=0))
    padded, offsets = [], []
    for features, _ in tasks:
        n_texts, n_classes, _ = features.shape
        padded.append(np.pad(features, [(0, 0), (0, MAX_CLASSES - n_classes), (0, 0)]))
        offsets += [np.where(np.arange(MAX_CLASSES) < n_classes, 0, -np.inf)] * n_texts
    weights = fit_softmax(
        np.concatenate(padded),
        np.concatenate([truth for _, truth in tasks]),
        np.array(offsets),
        np.empty(0, np.intp),
        np.zeros(N_FEATURES),
        np.diag(FIRMNESS * spread**2),
    )
    return weights, spread


if __name__ == "__main__":
    fitted = fit([task for name, count in TASKS.items() for task in draw_tasks(name, count)])
    weights, spread = ([float(f"{value:.4g}") for value in values] for values in fitted)
    path = Path(mixture.__file__).with_name("built_in.json")
    path.write_text(json.dumps({"weights": weights, "spreads": spread}) + "\n")
    print(f"wrote {path}")
