"""The steps of a baseline that turn texts into rows of numbers."""

import functools
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from fastncd._base.text_transformer import TextTransformer
from fastncd._base.texts import Texts, as_bytes
from fastncd._base.words import word_character
from fastncd.baselines.vector_file import read_vectors


# The vectorizers would take a DataFrame's column names for its texts, so no step returns one.
class Strings(TextTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Accept texts in every form that the compression methods accept, and refuse the same."""

    def fit(self, X: Texts, y: object = None) -> "Strings":
        return self

    def transform(self, X: Texts) -> list[str]:
        return [data.decode(errors="replace") for data in as_bytes(X, "X")]


class _PackedVocabulary(BaseEstimator):  # type: ignore[misc]
    """Saves ``vocabulary_`` as one array: skops would write a file for each of its entries."""

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        # This attribute is a memory address, which would make two saves of one model differ.
        state.pop("_stop_words_id", None)
        if "vocabulary_" in state:
            terms = sorted(self.vocabulary_, key=self.vocabulary_.get)
            state["vocabulary_"] = np.frombuffer(json.dumps(terms).encode(), np.uint8)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "vocabulary_" in state:
            terms = json.loads(state["vocabulary_"].tobytes())
            state = {**state, "vocabulary_": {term: column for column, term in enumerate(terms)}}
        super().__setstate__(state)


class Terms(_PackedVocabulary, TfidfVectorizer):  # type: ignore[misc]
    """scikit-learn's ``TfidfVectorizer``, with a vocabulary that is quick to save."""

    def fit_transform(self, raw_documents: list[str], y: object = None) -> Any:
        if not self.finds_terms(raw_documents):
            raise ValueError(
                "every training text is blank"
                if self.analyzer == "char_wb"
                else "no training text holds a word of two or more letters: use the char features"
            )
        return super().fit_transform(raw_documents)

    def finds_terms(self, texts: list[str]) -> bool:
        """Whether fitting on `texts` would give a vocabulary."""
        return any(map(self.build_analyzer(), texts))


class HashedTerms(HashingVectorizer, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """scikit-learn's ``HashingVectorizer``, with names for its columns."""

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        return _numbered("hash", self.n_features)


class WordsAndCharacters(BaseEstimator):  # type: ignore[misc]
    """The columns of two `Terms` side by side. Texts without any word get the characters' only."""

    def __init__(self, words: Terms, characters: Terms) -> None:
        self.words = words
        self.characters = characters

    def fit(self, X: list[str], y: object = None) -> "WordsAndCharacters":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: list[str], y: object = None) -> Any:
        parts = {"word": clone(self.words)} if self.words.finds_terms(X) else {}
        parts["char"] = clone(self.characters)
        features = sparse.hstack([part.fit_transform(X) for part in parts.values()], "csr")
        self.parts_ = parts
        return features

    def transform(self, X: list[str]) -> Any:
        check_is_fitted(self)
        return sparse.hstack([part.transform(X) for part in self.parts_.values()], "csr")

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        check_is_fitted(self)
        names = [f"{kind}__" + part.get_feature_names_out() for kind, part in self.parts_.items()]
        return np.concatenate(names)


class WordVectors(TransformerMixin, _PackedVocabulary, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """The sum of a text's word vectors, scaled to length 1; zeros if no word is known.

    Once fitted it holds every vector, and no longer needs the file.

    Parameters
    ----------
    path : str
        GloVe text, word2vec text, or word2vec binary (named ``.bin``); it may be compressed.
    dense : bool, default False
        Return an array. A sparse matrix is the default because products with it are summed row by
        row, so that a text's result does not depend on its batch, not even in the last bit.
    """

    def __init__(self, path: str, *, dense: bool = False) -> None:
        self.path = path
        self.dense = dense

    def fit(self, X: list[str], y: object = None) -> "WordVectors":
        path = Path(self.path).absolute()
        status = path.stat()
        version = status.st_mtime_ns, status.st_size
        self.vocabulary_, self.vectors_ = _cached_vectors(path, version)
        if not any(map(self._known_words, X)):
            raise ValueError(f"no word of the training texts is in {self.path}")
        return self

    def transform(self, X: list[str]) -> Any:
        check_is_fitted(self)
        sums = np.zeros((len(X), self.vectors_.shape[1]))
        for row, text in enumerate(X):
            words, counts = np.unique(
                np.array(self._known_words(text), np.intp), return_counts=True
            )
            sums[row] = (self.vectors_[words] * counts[:, None]).sum(axis=0)
        sums = normalize(sums)
        return sums if self.dense else sparse.csr_matrix(sums)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        check_is_fitted(self)
        return _numbered("vector", self.vectors_.shape[1])

    def _known_words(self, text: str) -> list[int]:
        find = self.vocabulary_.get
        rows = (find(word, find(word.lower())) for word in re.findall(word_character() + "+", text))
        return [row for row in rows if row is not None]


def _numbered(prefix: str, count: int) -> NDArray[Any]:
    return np.array([f"{prefix}{column}" for column in range(count)], object)


# Cross-validation fits many times on one file, which can take a minute to parse. `version` makes
# the cache miss once the file has changed.
@functools.lru_cache(maxsize=1)
def _cached_vectors(path: Path, version: object) -> tuple[dict[str, int], NDArray[np.float32]]:
    return read_vectors(path)
