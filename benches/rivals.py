"""The mixture's rivals that are not among fastncd's methods.

fastText and Omikuji are imported on use. ``pip install --no-binary fasttext fasttext==0.9.3``
compiles fastText for this processor, and ``pip install omikuji`` brings the other.
"""

import re
from itertools import pairwise

import numpy as np
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

# A Chinese character, a word, or a punctuation mark.
TOKEN = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\S")


def tokenised(texts):
    return [" ".join(TOKEN.findall(text.lower())) for text in texts]


def write_fasttext(path, texts, label_lists):
    """Write a training file of lower-cased words. A label must hold no space."""
    with open(path, "w", encoding="utf-8") as file:
        for text, labels in zip(tokenised(texts), label_lists, strict=True):
            print(*(f"__label__{label}" for label in labels), text, file=file)


def train_fasttext(path, **settings):
    """Words and word pairs in 50 dimensions, on one thread, unless `settings` say otherwise."""
    import fasttext

    defaults = {"wordNgrams": 2, "dim": 50, "lr": 1, "epoch": 25, "thread": 1, "verbose": 0}
    return fasttext.train_supervised(str(path), **defaults | settings)


class Omikuji:
    """Three trees on sublinear TF-IDF of the words, pairs and five-letter stems that recur."""

    def __init__(self, folder, texts, label_lists, n_labels):
        import omikuji

        self.vectorizer = TfidfVectorizer(analyzer=self._phrases, min_df=2, sublinear_tf=True)
        features, path = self.vectorizer.fit_transform(texts), folder / "omikuji.txt"
        with open(path, "w") as file:
            print(*features.shape, n_labels, file=file)
            for labels, row in zip(label_lists, self._rows(features), strict=True):
                print(",".join(map(str, labels)), *(f"{i}:{x:.5f}" for i, x in row), file=file)
        del features
        settings = omikuji.Model.default_hyper_param()
        self.model = omikuji.Model.train_on_data(str(path), settings, n_threads=1)
        self.model.init_prediction_thread_pool(1)

    def top(self, texts, k):
        rows = self._rows(self.vectorizer.transform(texts))
        return [[label for label, _ in self.model.predict(row, top_k=k)] for row in rows]

    @staticmethod
    def _phrases(text):
        words = re.findall(r"\w+", text.lower())
        return [*words, *map(" ".join, pairwise(words)), *(f"{word[:5]}-" for word in words)]

    @staticmethod
    def _rows(features):
        features.sort_indices()
        for start, end in pairwise(features.indptr):
            columns, values = features.indices[start:end], features.data[start:end]
            yield list(zip(columns.tolist(), values.tolist(), strict=True))


class NBSVM:
    """Wang and Manning 2012: an SVM for each class on binary words and pairs, which are scaled by
    their log-count ratios. Its weights are interpolated with their mean, as in the paper."""

    def fit(self, texts, labels):
        self.vectorizer = CountVectorizer(tokenizer=TOKEN.findall, token_pattern=None, binary=True)
        features = self.vectorizer.set_params(ngram_range=(1, 2)).fit_transform(texts)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.weights = np.empty((features.shape[1], len(self.classes_)), np.float32)
        self.biases = np.empty(len(self.classes_))
        for code in range(len(self.classes_)):
            own, rest = (
                1 + features[rows].sum(axis=0).A1 for rows in (codes == code, codes != code)
            )
            ratios = np.log(own / own.sum() * rest.sum() / rest)
            svm = LinearSVC(dual=True, random_state=0).fit(features.multiply(ratios), codes == code)
            blended = 0.75 * np.abs(svm.coef_[0]).mean() + 0.25 * svm.coef_[0]
            self.weights[:, code], self.biases[code] = blended * ratios, 0.25 * svm.intercept_[0]
        return self

    def predict_proba(self, texts):
        return softmax(self.vectorizer.transform(texts) @ self.weights + self.biases, axis=1)


class TunedSVM:
    """An SVM on TF-IDF of words, pairs and character n-grams, with C from three-fold validation."""

    def fit(self, texts, labels):
        self.vectorizer = make_union(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
        )
        folds = KFold(3, shuffle=True, random_state=0)
        self.svm = GridSearchCV(
            LinearSVC(dual=True, random_state=0), {"C": [0.1, 0.5, 2.5]}, cv=folds
        )
        self.classes_ = self.svm.fit(self.vectorizer.fit_transform(texts), labels).classes_
        return self

    def predict_proba(self, texts):
        scores = self.svm.decision_function(self.vectorizer.transform(texts))
        return softmax(scores if scores.ndim == 2 else np.c_[-scores, scores], axis=1)
