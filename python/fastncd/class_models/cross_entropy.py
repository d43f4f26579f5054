"""Classification by one compressor for each class."""

from itertools import chain
from typing import Any

import numpy as np

from fastncd import _native
from fastncd._base.arguments import check_choice, thread_count, whole_number
from fastncd._base.labels import Classes, Codes, Labels, encode_labels, merge_labels
from fastncd._base.rwlock import reads, writes
from fastncd._base.saved_state import SavedState, labelled_state
from fastncd._base.texts import Text, Texts, as_bytes
from fastncd.class_models.base import ClassModelClassifier, Floats

CLASS_COMPRESSORS = ("ppm", "zstd", "gzip")
MAX_DICTIONARIES = 64

# The bytes of a text are not independent evidence, so its code lengths overstate the odds. They are
# divided by the root of its length and multiplied by this.
_SHARPNESS = {"ppm": 1.4, "zstd": 0.3, "gzip": 0.4}

# `byte_costs` prices at most this many prefixes under gzip or zstd, and about this many bytes.
_MAX_PREFIXES = 512
_PREFIX_BUDGET = 30_000_000
# What pricing even an empty text under one class is worth in bytes.
_CALL_BYTES = 2_000

_Model = _native.Ppm | list[_native.Primed]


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
    `predict_proba` ranks the classes, but is not calibrated. `MixtureClassifier` is.

    Examples
    --------
    >>> texts = ["the striker scored a late goal", "the bank raised interest rates"]
    >>> model = CrossEntropyClassifier().fit(texts, ["sport", "money"])
    >>> model.predict(["Will interest rates fall?"])
    array(['money'], dtype=object)
    >>> model.partial_fit(["rain and strong winds"], ["weather"]).predict(["more rain"])
    array(['weather'], dtype=object)
    """

    _FITTED = ("_built", "_class_texts", "classes_")
    _class_texts: list[list[bytes]]
    # The model, and the options that it was built with. None stands for "build it again".
    _built: tuple[tuple[str, int], _Model] | None

    def __init__(
        self, compressor: str = "ppm", *, n_dictionaries: int = 1, n_jobs: int | None = -1
    ) -> None:
        self.compressor = compressor
        self.n_dictionaries = n_dictionaries
        self.n_jobs = n_jobs

    @writes
    def fit(self, X: Texts, y: Labels) -> "CrossEntropyClassifier":
        """Build a model of each class from the texts `X`, whose labels are `y`."""
        texts = as_bytes(X, "X")
        self._start(texts, *encode_labels(y, len(texts)))
        return self

    @writes
    def partial_fit(
        self, X: Texts, y: Labels, classes: Labels | None = None
    ) -> "CrossEntropyClassifier":
        """Add labelled texts. The result is that of one `fit` on all of them.

        ``"ppm"`` reads only the new texts; the other two read all again at the next prediction.
        New labels may come at any time, and `classes` only declares some in advance.
        """
        texts = as_bytes(X, "X")
        known = getattr(self, "classes_", None)
        merged, moved, codes = merge_labels(known, y, len(texts), classes)
        if known is None:
            self._start(texts, merged, codes)
            return self
        old = dict(zip(moved.tolist(), self._class_texts, strict=True))
        class_texts = [old.get(code, []) for code in range(len(merged))]
        model = self._model() if self._options()[0] == "ppm" else None
        try:
            if isinstance(model, _native.Ppm):
                model.learn(texts, codes.tolist(), moved.tolist(), len(merged), self._threads())
            else:
                self._built = None
            self.classes_, self._class_texts = merged, _deal(texts, codes, class_texts)
        except BaseException:
            self._built = None  # It may hold a part of the batch.
            raise
        return self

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
            return model.price_bytes(data).reshape(len(data), len(self.classes_)).T
        ends = _word_ends(data, len(model) * self.n_dictionaries)
        bits = self._primed_bits(model, [data[:end] for end in ends])
        widths = np.diff(ends, prepend=0)
        return np.repeat(np.diff(bits.T, prepend=0) / widths, widths, axis=1)

    def _scores(self, texts: list[bytes]) -> Floats:
        bits = self._bits(texts)
        if self.compressor == "zstd":
            # zstd often cannot shorten a short text at all, and a tiny class must not win those.
            bits -= 1e-6 * np.log1p([len(own) for own in self._class_texts])
        sizes = np.fromiter(map(len, texts), np.float64, len(texts))
        return bits * (-_SHARPNESS[self.compressor] / np.sqrt(sizes + 1))[:, None]

    def _bits(self, texts: list[bytes]) -> Floats:
        model = self._model()
        if isinstance(model, _native.Ppm):
            bits = model.price(texts, self._threads()).reshape(len(texts), len(self.classes_))
        else:
            bits = self._primed_bits(model, texts)
        bits[:, [not own for own in self._class_texts]] = np.inf
        return bits

    def _primed_bits(self, model: list[_native.Primed], texts: list[bytes]) -> Floats:
        lengths = _native.price_primed(model, texts, self._threads())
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
            built = self._built = self._build(self._class_texts)
        return built[1]

    def _build(self, class_texts: list[list[bytes]]) -> tuple[tuple[str, int], _Model]:
        compressor, parts = options = self._options()
        if compressor != "ppm":
            dictionaries = parts if compressor == "zstd" else None
            return options, _native.prime(class_texts, dictionaries, self._threads())
        model = _native.Ppm()
        texts, codes = _gather(class_texts)
        model.learn(texts, codes.tolist(), [], len(class_texts), self._threads())
        return options, model

    def _start(self, texts: list[bytes], classes: Classes, codes: Codes) -> None:
        """Fit afresh. Nothing is stored until all that can fail, or be interrupted, is over."""
        class_texts = _deal(texts, codes, [[] for _ in classes])
        self._built, self._class_texts, self.classes_ = (
            self._build(class_texts),
            class_texts,
            classes,
        )

    @reads
    def saved_state(self) -> dict[str, Any]:
        self.check_fitted()
        texts, codes = _gather(self._class_texts)
        return labelled_state(texts, self.classes_, codes)

    def restore_state(self, state: SavedState) -> None:
        self._start(*state.labelled_texts())


def _deal(texts: list[bytes], codes: Codes, class_texts: list[list[bytes]]) -> list[list[bytes]]:
    """Append each text to the list of its class."""
    for text, code in zip(texts, codes.tolist(), strict=True):
        class_texts[code].append(text)
    return class_texts


def _gather(class_texts: list[list[bytes]]) -> tuple[list[bytes], Codes]:
    """The texts of all classes in one list, and the class of each."""
    codes = np.repeat(np.arange(len(class_texts)), [len(texts) for texts in class_texts])
    return list(chain.from_iterable(class_texts)), codes


def _word_ends(data: bytes, n_models: int) -> Codes:
    """Where the words of `data` end, thinned until pricing every such prefix is quick."""
    if not data:
        return np.empty(0, np.intp)
    values = np.frombuffer(data, np.uint8)[1:]
    # From 0xE3 on, a byte starts a character of a script that is written without spaces.
    ends = np.append(np.flatnonzero((values <= 0x20) | (values >= 0xE3)) + 1, len(data))
    most = np.clip(_PREFIX_BUDGET // (n_models * (len(data) + _CALL_BYTES)), 1, _MAX_PREFIXES)
    return ends[:: -((len(ends) - 1) // most + 1)][::-1]
