"""npc-gzip's classifier, on fastncd's core."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastncd._base.arguments import whole_number
from fastncd._base.arrays import Floats, Ints
from fastncd._base.labels import encode_labels
from fastncd._base.ranking import top_columns
from fastncd._base.texts import as_bytes
from fastncd.distance.corpus import Corpus
from fastncd.distance.options import DistanceOptions

from .compressors.base import BaseCompressor, _native_options
from .distance import Distance
from .exceptions import (
    InputLabelEqualLengthException,
    InvalidCompressorException,
    InvalidObjectTypeException,
    UnsupportedDistanceMetricException,
    _BadArgument,
)

Array = NDArray[Any]


class KnnClassifier:
    """Label texts by a majority of their nearest training texts.

    Parameters
    ----------
    compressor : BaseCompressor
    training_inputs : collection of str
    training_labels : collection of str or int, optional
    distance_metric : {"ncd", "clm", "cdm", "mse"}, default="ncd"
    random_state : int, default=0
        Seeds the sample that a `sampling_percentage` below 1 takes.
    n_jobs : int, default=-1
        Threads, as in `fastncd.cdist`.

    Examples
    --------
    >>> from fastncd.compat.npc_gzip.compressors.gzip_compressor import GZipCompressor
    >>> texts = ["the striker scored a late goal", "the bank raised interest rates"]
    >>> model = KnnClassifier(GZipCompressor(), texts, [0, 1])
    >>> distances, labels, similar = model.predict(["interest rates fell at the bank"])
    >>> distances.shape, labels, similar
    ((1, 2), array([1]), array([['the bank raised interest rates']], dtype=object))
    """

    def __init__(
        self,
        compressor: BaseCompressor,
        training_inputs: Iterable[str],
        training_labels: Iterable[Any] | None = None,
        distance_metric: str = "ncd",
        *,
        random_state: int = 0,
        n_jobs: int | None = -1,
    ) -> None:
        if not hasattr(compressor, "get_compressed_length"):
            raise InvalidCompressorException(type(compressor).__name__)
        self.compressor = compressor
        self.distance_metric = distance_metric
        self.supported_distance_metrics = ["ncd", "clm", "cdm", "mse"]
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.training_inputs = _flat(training_inputs)
        self.training_labels: Array | None = None
        if training_labels is not None:
            labels, n_texts = _flat(training_labels), len(self.training_inputs)
            if len(labels) != n_texts:
                raise InputLabelEqualLengthException(n_texts, len(labels), "KnnClassifier")
            classes, codes = encode_labels(labels, n_texts)
            self.training_labels = classes[codes]
        self._prepared: tuple[object, Corpus] | None = None
        corpus = self._references(self.training_inputs)
        self.compressed_training_inputs: Array = corpus.lengths([])[1]
        if not (self.compressed_training_inputs % 1).any():
            self.compressed_training_inputs = self.compressed_training_inputs.astype(np.int64)

    def sample_data(self, sampling_percentage: float = 1.0) -> tuple[Array, Array, Ints]:
        """Return a share of the training texts, their labels and their positions.

        They come in training order, and are the ones that `predict` uses for the same share.
        Without training labels, the second array is empty.
        """
        share, n_texts = sampling_percentage, len(self.training_inputs)
        if not 0 <= share <= 1:
            raise _BadArgument(f"sampling_percentage must be from 0 to 1, not {share}")
        rows = np.arange(n_texts)
        if share < 1:
            rng = np.random.default_rng(self.random_state)
            rows = np.sort(rng.permutation(n_texts)[: int(share * n_texts)])
        labels = np.array([]) if self.training_labels is None else self.training_labels[rows]
        return self.training_inputs[rows], labels, rows

    def predict(
        self, x: str | Iterable[str], top_k: int = 1, sampling_percentage: float = 1.0
    ) -> tuple[Floats, Array, Array]:
        """Compare each text of `x` with the training texts, or with a share of them.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_training_texts)
            Columns are in training order.
        labels : ndarray of shape (n_queries,)
            The commonest label among the `top_k` nearest; a tie goes to the nearer neighbour.
            Empty without training labels.
        similar_samples : ndarray of shape (n_queries, top_k)
            Those neighbours' texts, nearest first.
        """
        queries = as_bytes(_flat([x] if isinstance(x, str) else x), "x")
        texts, labels, rows = self.sample_data(sampling_percentage)
        if not 1 <= whole_number("top_k", top_k) <= len(rows):
            raise _BadArgument(f"top_k must be from 1 to the {len(rows)} texts in use, not {top_k}")
        distances = self._distances(queries, rows, self._references(texts))
        nearest, _ = top_columns(-distances, top_k)
        winners = _majority(labels[nearest]) if len(labels) else np.array([])
        return distances, winners, texts[nearest]

    def _references(self, texts: Array) -> Corpus:
        """The corpus of `texts`, prepared again only when they or an attribute have changed."""
        metric, known = self.distance_metric, self.supported_distance_metrics
        if metric not in known:
            raise UnsupportedDistanceMetricException(metric, known, "KnnClassifier")
        codec = _native_options(self.compressor) or {"compressor": _LengthOf(self.compressor)}
        metric = "ncd" if metric == "mse" else metric
        options = DistanceOptions(**codec, metric=metric, order="reference-first")
        key, prepared = (options, texts.tolist()), self._prepared
        if prepared is None or prepared[0] != key:
            data = as_bytes(texts, "training_inputs")
            corpus = Corpus(data, options, n_jobs=self.n_jobs)
            prepared = self._prepared = key, corpus
        prepared[1].n_jobs = self.n_jobs
        return prepared[1]

    def _distances(self, queries: list[bytes], rows: Ints, corpus: Corpus) -> Floats:
        if self.distance_metric != "mse":
            return corpus.distances(queries)
        # MSE uses the lengths of the two texts alone, so no pair is compressed.
        lengths = [self.compressor.get_compressed_length(query.decode()) for query in queries]
        a, b = np.broadcast_arrays(np.c_[lengths], self.compressed_training_inputs[rows])
        return Distance(a, b, b).mse


@dataclass(frozen=True)
class _LengthOf:
    """A user's compressor as the function of bytes that `Corpus` takes. It can be pickled."""

    compressor: BaseCompressor

    def __call__(self, data: bytes) -> float:
        return self.compressor.get_compressed_length(data.decode())


def _flat(values: Any) -> Array:
    """The items of a collection of any shape, as they are: NaN does not become a string."""
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InvalidObjectTypeException(type(values), [list, tuple, np.ndarray], "KnnClassifier")
    return np.array(values if hasattr(values, "__array__") else list(values), object).ravel()


def _majority(labels: Array) -> Array:
    """The commonest label of each row; of several, the one that comes first."""
    return np.array([Counter(row).most_common(1)[0][0] for row in labels.tolist()], labels.dtype)
