"""An audit as one would write it with scikit-learn.

Labels are judged by the out-of-fold margins of a linear SVM on TF-IDF, and near-duplicates are the
rows whose nearest other row has a cosine similarity of 0.9 or more.
"""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC


def wrong_labels(features, labels):
    """For each row, the best other class's lead over its label, and that class."""
    classes, codes = np.unique(labels, return_inverse=True)
    margins = np.full((len(codes), len(classes)), -2.0)
    for train, held_out in KFold(5, shuffle=True, random_state=0).split(codes):
        model = LinearSVC().fit(features[train], codes[train])
        found = model.decision_function(features[held_out])
        found = np.column_stack([-found, found]) if found.ndim == 1 else found
        margins[np.ix_(held_out, model.classes_)] = found
    own_cells = np.arange(len(codes)), codes
    own, margins[own_cells] = margins[own_cells], -np.inf
    return margins.max(axis=1) - own, classes[margins.argmax(axis=1)]


def tfidf(texts):
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts)


def plain_audit(texts, labels):
    features = tfidf(texts)
    leads, suggestions = wrong_labels(features, labels)
    distances, others = NearestNeighbors(n_neighbors=1, metric="cosine").fit(features).kneighbors()
    wrong = np.argsort(-leads)[: np.sum(leads > 0)]
    close = np.flatnonzero(distances[:, 0] <= 0.1)
    return [
        *((row, "mislabelled", leads[row], suggestions[row], texts[row]) for row in wrong),
        *((row, "duplicate", 1 - distances[row, 0], others[row, 0], texts[row]) for row in close),
    ]
