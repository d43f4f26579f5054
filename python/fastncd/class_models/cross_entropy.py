"""Classification by one compressor for each class."""

from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastncd import _native
from fastncd._base.arguments import check_choice, thread_count, whole_number
from fastncd._base.arrays import Floats, softmax
from fastncd._base.labels import Classes, Codes, Labels, encode_labels, merge_labels
from fastncd._base.rwlock import reads, writes
from fastncd._base.saved_state import SavedState, labelled_state
from fastncd._base.texts import Text, Texts, as_bytes
from fastncd._base.weights import check_sample_weight
from fastncd.class_models.base import ClassModelClassifier

CLASS_COMPRESSORS = ("ppm", "zstd", "gzip")
MAX_DICTIONARIES = 64

# The bytes of a text are not independent evidence, so its code lengths overstate the odds. They are
# divided by the root of its length and multiplied by this.
_SHARPNESS = {"ppm": 1.4, "zstd": 0.3, "gzip": 0.4}

# Under `ppm`, a text belongs to no class if even its best class needs more bits a byte than the
# entropy of the training bytes. That is as likely as not at this many more, and has this slope.
_OUTLIER_BITS, _OUTLIER_SLOPE = 0.5, 6.0

# The most (text, class) pairs that are scored at once.
_BLOCK = 1 << 18

# Under `ppm`, a text counts at most this many times.
_MAX_COPIES = 10_000

# `byte_costs` measures at most this many prefixes under gzip or zstd, and about this many bytes.
_MAX_PREFIXES = 512
_PREFIX_BUDGET = 30_000_000
# Measuring even an empty text under one class takes as long as this many bytes do.
_CALL_BYTES = 2_000

_Model = _native.Ppm | list[_native.Primed]


class _ClassRows(NamedTuple):
    """The training texts of one class, and their sample weights, which are above zero."""

    texts: list[bytes]
    weights: list[float]


class CrossEntropyClassifier(ClassModelClassifier):
    """Predict the class whose text compresses a new text best.

    The winner is the class with the least ``C(class text + text) - C(class text)``. A tie goes
    to the first in `classes_`, and under zstd to the class with the most texts.

    Parameters
    ----------
    compressor : {"ppm", "zstd", "gzip"}, default="ppm"
        ``"ppm"`` is a byte context model of the lower-cased texts, with no window; it is the most
        accurate and the fastest. ``"zstd"`` uses a class's texts as a level-9 dictionary.
        ``"gzip"`` gives exactly the lengths of `gzip.compress` on the texts joined by spaces, and
        so sees only the last 32 KiB of a class.
    n_dictionaries : int, default=1
        For ``"zstd"``: split each class into this many dictionaries, and average their lengths.
        It helps on short texts. No dictionary is made smaller than 2 KiB or larger than 4 MiB.
    n_jobs : int, default=-1
        Threads; -1 is every core. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.

    Notes
    -----
    `predict_proba` ranks the classes, but is not calibrated. `MixtureClassifier` is. Under
    ``"ppm"``, a text that no class compresses gets nearly equal probabilities.

    Examples
    --------
    >>> texts = ["the striker scored a late goal", "the bank raised interest rates"]
    >>> model = CrossEntropyClassifier().fit(texts, ["sport", "money"])
    >>> model.predict(["Will interest rates fall?"])
    array(['money'], dtype=object)
    >>> model.partial_fit(["rain and strong winds"], ["weather"]).predict(["more rain"])
    array(['weather'], dtype=object)
    """

    _FITTED = ("_built", "_rows", "_unit", "classes_")
    _rows: list[_ClassRows]
    # The sample weight that stands for one copy.
    _unit: float
    # The model, and the options that it was built with. None stands for "build it again".
    _built: tuple[tuple[str, int], _Model] | None

    def __init__(
        self, compressor: str = "ppm", *, n_dictionaries: int = 1, n_jobs: int | None = -1
    ) -> None:
        self.compressor = compressor
        self.n_dictionaries = n_dictionaries
        self.n_jobs = n_jobs

    @writes
    def fit(
        self, X: Texts, y: Labels, sample_weight: ArrayLike | None = None
    ) -> "CrossEntropyClassifier":
        """Build a model of each class from the texts `X`, whose labels are `y`.

        A row whose `sample_weight` is 0 is left out. ``"ppm"`` counts any other row that many
        times, rounded; if some weights are below 1, it first divides all by the smallest. A copy
        teaches gzip and zstd nothing, so they multiply a class's probability by its mean weight.
        """
        texts = as_bytes(X, "X")
        classes, codes = encode_labels(y, len(texts))
        self._start(texts, classes, codes, check_sample_weight(sample_weight, len(texts)))
        return self

    @writes
    def partial_fit(
        self,
        X: Texts,
        y: Labels,
        classes: Labels | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> "CrossEntropyClassifier":
        """Add labelled texts. The result is that of one `fit` on all of them.

        ``"ppm"`` reads only the new texts; the other two read all again at the next prediction.
        New labels may come at any time, and `classes` only declares some in advance.
        """
        texts = as_bytes(X, "X")
        known = getattr(self, "classes_", None)
        merged, moved, codes = merge_labels(known, y, len(texts), classes)
        weights = check_sample_weight(sample_weight, len(texts))
        if known is None:
            self._start(texts, merged, codes, weights)
            return self
        old = dict(zip(moved.tolist(), self._rows, strict=True))
        rows = [old.get(code, _ClassRows([], [])) for code in range(len(merged))]
        model = self._model() if self._options()[0] == "ppm" else None
        try:
            # A new smallest weight changes how often every earlier text counts.
            if isinstance(model, _native.Ppm) and not (weights < self._unit).any():
                copies, numbers = _copies(weights, self._unit), moved.tolist()
                model.learn(texts, codes.tolist(), copies, numbers, len(merged), self._threads())
            else:
                self._built = None
            self.classes_, self._rows = merged, _append(rows, texts, codes, weights)
            self._unit = min(self._unit, _unit(weights))
        except BaseException:
            self._built = None  # It may hold a part of the batch.
            raise
        return self

    @reads
    def predict(self, X: Texts) -> NDArray[Any]:
        """Return the label of each text."""
        winners = self._in_blocks(X, lambda texts: self._probabilities(texts).argmax(axis=1))
        labels: NDArray[Any] = self.classes_.take(winners)
        return labels

    @reads
    def predict_proba(self, X: Texts) -> Floats:
        """Return each text's probability of each class, in the order of `classes_`."""
        return self._in_blocks(X, self._probabilities)

    @reads
    def code_lengths(self, X: Texts) -> Floats:
        """Return the bits that each text (a row) adds to each class (a column).

        A class that was declared but has no text yet costs infinity.

        Examples
        --------
        >>> model = CrossEntropyClassifier("gzip").fit(["red red wine", "green grass"], [0, 1])
        >>> model.code_lengths(["red wine"]) / 8
        array([[2., 9.]])
        """
        return self._in_blocks(X, self._bits)

    @reads
    def byte_costs(self, text: Text) -> Floats:
        """Return the bits that each byte of `text` (a column) costs under each class (a row).

        gzip and zstd give only the length of a whole text. Under them, what each word adds to the
        text before it is spread evenly over its bytes.
        """
        data, model = self._text_to_explain(text), self._model()
        if isinstance(model, _native.Ppm):
            return model.byte_costs(data).reshape(len(data), len(self.classes_)).T
        ends = _word_ends(data, len(model) * self.n_dictionaries)
        bits = self._primed_bits(model, [data[:end] for end in ends])
        widths = np.diff(ends, prepend=0)
        return np.repeat(np.diff(bits.T, prepend=0) / widths, widths, axis=1)

    def _in_blocks(self, X: Texts, job: Callable[[list[bytes]], NDArray[Any]]) -> NDArray[Any]:
        self.check_fitted()
        texts = as_bytes(X, "X")
        size = max(_BLOCK // max(len(self.classes_), 16), 16)
        if len(texts) <= size:
            return job(texts)
        return np.concatenate([job(texts[i : i + size]) for i in range(0, len(texts), size)])

    def _probabilities(self, texts: list[bytes]) -> Floats:
        bits, model = self._bits(texts), self._model()
        sizes = np.fromiter(map(len, texts), np.float64, len(texts)) + 1
        if self.compressor == "zstd":
            # zstd often cannot shorten a short text at all, and a tiny class must not win those.
            bits -= 1e-6 * np.log1p([len(own.texts) for own in self._rows])
        scores = bits * (-_SHARPNESS[self.compressor] / np.sqrt(sizes))[:, None]
        if not isinstance(model, _native.Ppm):
            means = [sum(own.weights) / len(own.weights) if own.texts else 1 for own in self._rows]
            return softmax(scores + np.log(means))
        excess = bits.min(axis=1) / sizes - model.byte_entropy() - _OUTLIER_BITS
        # A trace of the softmax is always kept, so that the best class stays the likeliest.
        outlier = np.minimum(0.5 + 0.5 * np.tanh(_OUTLIER_SLOPE * excess / 2), 1 - 1e-6)[:, None]
        has_text = np.array([bool(own.texts) for own in self._rows])
        return np.asarray((1 - outlier) * softmax(scores) + outlier * has_text / has_text.sum())

    def _bits(self, texts: list[bytes]) -> Floats:
        model = self._model()
        if isinstance(model, _native.Ppm):
            bits = model.code_lengths(texts, self._threads()).reshape(
                len(texts), len(self.classes_)
            )
        else:
            bits = self._primed_bits(model, texts)
        bits[:, [not own.texts for own in self._rows]] = np.inf
        return bits

    def _primed_bits(self, model: list[_native.Primed], texts: list[bytes]) -> Floats:
        lengths = _native.primed_lengths(model, texts, self._threads())
        return np.ascontiguousarray(8 * lengths.reshape(len(model), len(texts)).T)

    def _options(self) -> tuple[str, int]:
        check_choice("compressor", self.compressor, CLASS_COMPRESSORS)
        parts = whole_number("n_dictionaries", self.n_dictionaries, least=1)
        if parts > MAX_DICTIONARIES:
            raise ValueError(f"n_dictionaries must be at most {MAX_DICTIONARIES}, not {parts}")
        if parts > 1 and self.compressor != "zstd":
            raise ValueError(f"n_dictionaries applies to zstd, not compressor={self.compressor!r}")
        return self.compressor, parts

    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def _model(self) -> _Model:
        """The model of the texts so far. It follows any later `set_params`."""
        built = self._built
        if built is None or built[0] != self._options():
            built = self._built = self._build(self._rows)
        return built[1]

    def _build(self, rows: list[_ClassRows]) -> tuple[tuple[str, int], _Model]:
        compressor, parts = options = self._options()
        if compressor != "ppm":
            dictionaries = parts if compressor == "zstd" else None
            class_texts = [own.texts for own in rows]
            return options, _native.prime(class_texts, dictionaries, self._threads())
        model = _native.Ppm()
        texts, codes, weights = _gather(rows)
        copies = _copies(weights, _unit(weights))
        model.learn(texts, codes.tolist(), copies, [], len(rows), self._threads())
        return options, model

    def _start(self, texts: list[bytes], classes: Classes, codes: Codes, weights: Floats) -> None:
        """Fit afresh. Nothing is stored until all that can fail, or be interrupted, is over."""
        rows = _append([_ClassRows([], []) for _ in classes], texts, codes, weights)
        self._built = self._build(rows)
        self._rows, self._unit, self.classes_ = rows, _unit(weights), classes

    @reads
    def saved_state(self) -> dict[str, Any]:
        self.check_fitted()
        texts, codes, weights = _gather(self._rows)
        return labelled_state(texts, self.classes_, codes, weights)

    def restore_state(self, state: SavedState) -> None:
        texts, classes, codes = state.labelled_texts()
        self._start(texts, classes, codes, state.sample_weight(len(texts)))


def _append(
    rows: list[_ClassRows], texts: list[bytes], codes: Codes, weights: Floats
) -> list[_ClassRows]:
    """Append each text whose weight is not zero to the rows of its class."""
    for text, code, weight in zip(texts, codes.tolist(), weights.tolist(), strict=True):
        if weight:
            rows[code].texts.append(text)
            rows[code].weights.append(weight)
    return rows


def _gather(rows: list[_ClassRows]) -> tuple[list[bytes], Codes, Floats]:
    """The texts of all classes in one list, and the class and the weight of each."""
    codes = np.repeat(np.arange(len(rows)), [len(own.texts) for own in rows])
    weights = np.fromiter(chain.from_iterable(own.weights for own in rows), np.float64)
    return list(chain.from_iterable(own.texts for own in rows)), codes, weights


def _unit(weights: Floats) -> float:
    """The weight that stands for one copy."""
    return float(weights[weights > 0].min(initial=1))


def _copies(weights: Floats, unit: float) -> list[int]:
    copies: list[int] = (
        (np.minimum(weights, _MAX_COPIES * unit) / unit).round().astype(int).tolist()
    )
    return copies


def _word_ends(data: bytes, n_models: int) -> Codes:
    """Where the words of `data` end, thinned until measuring every such prefix is quick."""
    if not data:
        return np.empty(0, np.intp)
    values = np.frombuffer(data, np.uint8)[1:]
    # From 0xE3 on, a byte starts a character of a script that is written without spaces.
    ends = np.append(np.flatnonzero((values <= 0x20) | (values >= 0xE3)) + 1, len(data))
    most = np.clip(_PREFIX_BUDGET // (n_models * (len(data) + _CALL_BYTES)), 1, _MAX_PREFIXES)
    return ends[:: -((len(ends) - 1) // most + 1)][::-1]
