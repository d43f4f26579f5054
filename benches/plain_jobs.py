"""Each job as a user would write it without the feature that fastncd has for it.

The functions are timed in the benchmark's process. As a script, which is timed beside the commands,
this file also reads and writes the tables:

    python plain_jobs.py JOB FILE...

The jobs that need a model use the same fitted model as fastncd's side, so only the job differs.
Each function imports what it needs, as a script for that one job would.
"""

import csv
import gzip
import itertools
import sys


def evaluate(model, texts, labels):
    from sklearn import metrics
    from sklearn.calibration import calibration_curve

    probabilities = model.predict_proba(texts)
    predictions, confidences = model.classes_[probabilities.argmax(1)], probabilities.max(1)
    right = predictions == labels
    return (
        metrics.classification_report(labels, predictions, zero_division=0),
        metrics.confusion_matrix(labels, predictions),
        calibration_curve(right, confidences, n_bins=10),
        metrics.precision_recall_curve(right, confidences),
    )


def top(model, texts):
    import numpy as np

    probabilities = model.predict_proba(texts)
    best = np.argsort(-probabilities)[:, :3]
    classes, confidences = model.classes_[best], np.take_along_axis(probabilities, best, 1).round(6)
    ranks = zip(classes.T.tolist(), confidences.T.tolist(), strict=True)
    return [column for rank in ranks for column in rank]


def answer(model, line):
    [probabilities] = model.predict_proba([line.rstrip("\n")])
    return f"{model.classes_[probabilities.argmax()]},{probabilities.max():.6f}"


def distances(queries, references):
    def size(text):
        return len(gzip.compress(text.encode()))

    sized = [(text, size(text)) for text in references]
    for query in queries:
        own = size(query)
        yield [(size(f"{query} {text}") - min(own, n)) / max(own, n) for text, n in sized]


def search(references, queries):
    import numpy as np

    return [
        (row, match, found[match], references[match])
        for row, found in enumerate(distances(queries, references))
        for match in np.argsort(found, kind="stable")[:5]
    ]


def tree(texts):
    import numpy as np
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    matrix = np.array(list(distances(texts, texts)))
    return linkage(squareform(np.minimum(matrix, matrix.T), checks=False), "average")


def tag(texts, labels):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    binarizer = MultiLabelBinarizer(sparse_output=True)
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), OneVsRestClassifier(LinearSVC()))
    y = binarizer.fit_transform(joined.split("|") for joined in labels)
    return binarizer.inverse_transform(model.fit(texts, y).predict(texts))


def group(texts, count):
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer

    return KMeans(count, random_state=0).fit_predict(TfidfVectorizer().fit_transform(texts))


def keep_class(model, texts, labels):
    kept = model.predict(texts) == model.classes_[0]
    return itertools.compress(zip(labels, texts, strict=True), kept)


def keep_nearest(examples, texts, labels):
    means = map(sum, distances(texts, examples))
    return [row[1:] for row in sorted(zip(means, labels, texts, strict=True))[:10]]


def keep_unique(texts, labels):
    first = {}
    for row in zip(labels, texts, strict=True):
        first.setdefault(" ".join(row[1].split()), row)
    return first.values()


def read(path):
    with open(path, encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def write(rows):
    with open("plain.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def load(path):
    import fastncd

    return fastncd.load(path).set_params(n_jobs=1)


def main(job, first, second=None):
    if job == "evaluate":
        print(evaluate(load(first), *read(second)))
    elif job == "top":
        write(zip(*top(load(first), read(second)[0]), strict=True))
    elif job == "lines":
        model = load(first)
        for line in sys.stdin:
            print(answer(model, line), flush=True)
    elif job == "search":
        write(search(read(first)[0], read(second)[0]))
    elif job == "tree":
        write(tree(read(first)[0]))
    elif job == "tag":
        write(tag(*read(first)))
    elif job == "group":
        texts, _ = read(first)
        write(zip(group(texts, int(second)), texts, strict=True))
    elif job == "class":
        write(keep_class(load(first), *read(second)))
    elif job == "like":
        write(keep_nearest(read(first)[0], *read(second)))
    elif job == "unique":
        write(keep_unique(*read(first)))
    elif job == "audit":
        from plain_audit import plain_audit

        write(plain_audit(*read(first)))


if __name__ == "__main__":
    main(*sys.argv[1:])
