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
from fastncd.class_models.mixture.examples import Examples
from fastncd.class_models.mixture.held_out import (
    LOG_SIZE,
    MARGIN,
    N_FEATURES,
    describe,
    make_trainer,
)
from fastncd.class_models.mixture.softmax import Choices, fit_softmax
from fastncd.class_models.mixture.training import NON_NEGATIVE, START_BOOSTS, spreads

# The number of tasks to draw from each corpus, and how many of its texts are joined into one.
SOURCES = [
    ("reddit_titles", 150, 1),
    ("reddit_titles", 100, 4),
    ("reddit_titles", 100, 20),
    ("masakhanews_amh", 40, 1),
    ("goemotions", 50, 1),
    ("stdlib", 60, 1),
]
CLASS_COUNTS = (2, 3, 4, 6, 8, 12, 20)
SHOTS = (1, 2, 5, 5, 10, 20, 50, 100)
QUERIES = 48
STDLIB = Path(json.__file__).parents[1]
PRIOR_PRECISION = 2000.0


def source_code():
    """Pieces of ten lines from each module of Python's standard library."""
    modules = [path.read_bytes().splitlines(True) for path in sorted(STDLIB.glob("*.py"))]
    return [[b"".join(m[at : at + 10]) for at in range(0, len(m), 15)] for m in modules]


def load_classes(name):
    """The distinct training texts of each class."""
    if name == "stdlib":
        return source_code()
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
    """The choices of some texts, under a model of a few others."""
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
    rows = np.arange(len(train) + len(queries))
    examples = Examples(
        train + queries, np.array(codes + truth), np.ones(len(rows)), rows, n_classes
    )
    choices = describe(make_trainer(examples, START_BOOSTS[0]), examples, rows[len(train) :], 1)
    # The classes' sizes must not count the queries.
    choices.features[..., LOG_SIZE] = np.log1p(np.bincount(codes))[choices.classes]
    choices.features[..., LOG_SIZE] -= choices.features[..., LOG_SIZE].mean(axis=1, keepdims=True)
    return choices


def draw_tasks(name, count, joined):
    classes, random = load_classes(name), np.random.default_rng(0)
    if joined > 1:
        classes = lengthen(classes, joined, random)
    classes = [texts for texts in classes if len(texts) >= 30]
    return [draw_task(classes, random) for _ in range(count)]


def fit(tasks):
    """The weights and the spreads. Tasks are padded to one width with classes that cannot win."""
    spread = np.sqrt(np.mean([spreads(task) ** 2 for task in tasks], axis=0))

    def padded(task):
        widths = [(0, 0), (0, max(CLASS_COUNTS) - task.classes.shape[1])]
        offsets = np.pad(task.offsets, widths, constant_values=-np.inf)
        features = np.pad(task.features, [*widths, (0, 0)])
        return features, np.pad(task.classes, widths), offsets, task.sample_weight

    choices = Choices(*map(np.concatenate, zip(*map(padded, tasks), strict=True)))
    precision = PRIOR_PRECISION * spread**2
    precision[MARGIN] = 1
    no_biases, mean = np.empty(0, np.intp), np.zeros(N_FEATURES)
    weights, _ = fit_softmax(choices, no_biases, mean, np.diag(precision), NON_NEGATIVE)
    return weights, spread


if __name__ == "__main__":
    fitted = fit([task for source in SOURCES for task in draw_tasks(*source)])
    weights, spread = ([float(f"{value:.4g}") for value in values] for values in fitted)
    path = Path(mixture.__file__).with_name("built_in.json")
    path.write_text(json.dumps({"weights": weights, "spreads": spread}) + "\n")
    print(f"wrote {path}")
