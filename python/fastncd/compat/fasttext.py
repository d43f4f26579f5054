"""fastText's interface for supervised models, over `MixtureClassifier`.

>>> path = getfixture("tmp_path") / "train.txt"
>>> _ = path.write_text("__label__drink red wine\\n__label__plant green grass\\n")
>>> train_supervised(input=path, epoch=25).predict("more wine")[0]
('__label__drink',)
"""

import math
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from fastncd._base.atomic import PathLike
from fastncd._base.ranking import BLOCK, predict_top
from fastncd._base.texts import as_list
from fastncd._base.words import label_pattern
from fastncd.class_models.mixture import MixtureClassifier
from fastncd.io.model_file import read_model, write_model

__all__ = ["load_model", "train_supervised", "train_unsupervised"]

#: Programs reach into the submodule of this name, for the model's class or to silence it.
FastText = sys.modules[__name__]

# In the order of the positional arguments.
_ARGUMENTS = """
    input lr dim ws epoch minCount minCountLabel minn maxn neg wordNgrams loss bucket thread
    lrUpdateRate t label verbose pretrainedVectors seed autotuneValidationFile autotuneMetric
    autotunePredictions autotuneDuration autotuneModelSize
""".split()  # noqa: SIM905
_PREFIX = "__label__"
_MAGIC = b"\xba\x16\x4f\x2f"


def _no_vectors(*arguments: Any, **keywords: Any) -> NoReturn:
    raise NotImplementedError(
        "fastncd classifies texts, and has no word vectors. For those, use fastText or gensim"
    )


train_unsupervised = _no_vectors


class _FastText:
    """A model from `train_supervised` or `load_model`. `classifier` is the estimator inside it."""

    _quantized = False
    get_word_vector = get_sentence_vector = get_nearest_neighbors = get_analogies = _no_vectors
    get_input_matrix = get_output_matrix = get_dimension = __getitem__ = _no_vectors

    def __init__(self, classifier: Any, prefix: str, counts: dict[str, int]) -> None:
        self.classifier, self.label, self._counts = classifier, prefix, counts

    def __getattr__(self, name: str) -> Any:
        """A tuning argument that was not given has no value, since none was used or chosen."""
        if name not in _ARGUMENTS:
            raise AttributeError(f"fastncd's adapter for fastText has no {name!r}")
        return None

    @property
    def labels(self) -> list[str]:
        """The labels, the commonest first."""
        return [self.label + name for name in self._counts]

    @property
    def words(self) -> list[str]:
        """The words of the training file, the commonest first. They are read from it again."""
        if self.input is None:
            raise NotImplementedError("a saved mixture holds hashes of words, and no list of them")
        lines = _read(self.input, self.label)
        counts = Counter(word for text, _ in lines for word in text.split())
        return [word for word, _ in counts.most_common()]

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """Return `labels`, and with `include_freq` an array of their counts in training too."""
        return (self.labels, np.array([*self._counts.values()])) if include_freq else self.labels

    def predict(
        self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> tuple[Any, Any]:
        """Return the `k` likeliest labels (-1 for all) that reach `threshold`, and probabilities.

        One text gets a tuple and an array. A list of texts gets a list of lists and one of arrays.
        """
        lines = [text] if isinstance(text, str) else as_list(text, "text")
        texts = [_split(x, self.label)[0] if isinstance(x, str) else x for x in lines]
        if isinstance(text, str):
            labels, probabilities = next(self._ranked(texts, k, threshold, self.label))
            return tuple(labels), probabilities
        rows = list(self._ranked(texts, k, threshold, self.label, np.float32))
        return [labels for labels, _ in rows], [probabilities for _, probabilities in rows]

    def test(self, path: PathLike, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """Return the number of lines with a known label, and the precision and recall on them."""
        n_lines, *counters = self._count(path, k, threshold)
        right, given, true = (counter.total() for counter in counters)
        return n_lines, _ratio(right, given), _ratio(right, true)

    def test_label(self, path: PathLike, k: int = 1, threshold: float = 0.0) -> dict[str, Any]:
        """Return each label's ``precision``, ``recall`` and ``f1score``."""
        _, right, given, true = self._count(path, k, threshold)
        return {
            self.label + name: {
                "precision": _ratio(right[name], given[name]),
                "recall": _ratio(right[name], true[name]),
                "f1score": _ratio(2 * right[name], given[name] + true[name]),
            }
            for name in self._counts
        }

    def quantize(self, *arguments: Any, **keywords: Any) -> None:
        """Change nothing but `is_quantized`: a mixture's weights are pruned in training."""
        self._quantized = True

    def is_quantized(self) -> bool:
        """Whether `quantize` was called."""
        return self._quantized

    def save_model(self, path: PathLike) -> None:
        """Write a file that `load_model`, `fastncd.load` and the commands open."""
        notes = {"prefix": self.label, "counts": self._counts, "quantized": self._quantized}
        write_model(self.classifier, path, fasttext=notes)

    def _ranked(
        self, texts: list[str], k: int, threshold: float, prefix: str = "", dtype: Any = float
    ) -> Iterator[tuple[list[str], Any]]:
        k = len(self._counts) if k == -1 else min(k, len(self._counts))
        size = max(BLOCK // max(k, 1), 1)
        for start in range(0, len(texts), size):
            labels, table = predict_top(self.classifier, texts[start : start + size], k)
            counts = (table >= threshold).sum(1).tolist()
            for names, row, kept in zip(labels.tolist(), table, counts, strict=True):
                yield [f"{prefix}{name}" for name in names[:kept]], row[:kept].astype(dtype)

    def _count(self, path: PathLike, k: int, threshold: float) -> tuple[int, Any, Any, Any]:
        """The lines tested, and how often each label was right, was given and was true."""
        texts, labels = _with_labels(_read(path, self.label), self._counts)
        right, given = Counter[str](), Counter[str]()
        for true, (names, _) in zip(labels, self._ranked(texts, k, threshold), strict=True):
            given.update(names)
            right.update(set(true).intersection(names))
        return len(texts), right, given, Counter(chain.from_iterable(labels))


def train_supervised(*arguments: Any, **keywords: Any) -> _FastText:
    """Fit a mixture on the file `input`, whose ``__label__`` words are each line's labels.

    `label` sets another prefix, `minCountLabel` drops rare labels, and `thread` sets the threads.
    fastText's other arguments are accepted, and do nothing.
    """
    options = dict(zip(_ARGUMENTS, arguments, strict=False))
    for keyword, value in keywords.items():
        # fastText takes some names in snake case too.
        name = re.sub("_(.)", lambda found: found[1].upper(), keyword.removesuffix("_prefix"))
        if name not in _ARGUMENTS or name in options:
            raise TypeError(f"unexpected or repeated keyword argument {keyword!r}")
        options[name] = value
    if "input" not in options:
        raise TypeError("train_supervised needs `input`, the path of the training file")
    if options.get("pretrainedVectors"):
        warnings.warn("fastncd has no word vectors, so pretrainedVectors is not read", stacklevel=2)
    prefix, least = options.get("label", _PREFIX), options.get("minCountLabel", 0)
    lines = _read(options["input"], prefix)
    counts = Counter(name for _, own in lines for name in own)
    kept = {name: count for name, count in counts.most_common() if count >= least}
    texts, labels = _with_labels(lines, kept)
    if not texts:
        raise ValueError(f"no line of {options['input']} has a {prefix} word to learn from")
    y = labels if any(len(set(own)) > 1 for own in labels) else [own[0] for own in labels]
    classifier = MixtureClassifier(n_jobs=options.get("thread") or -1).fit(texts, y)
    model = _FastText(classifier, prefix, kept)
    vars(model).update(options)
    return model


def load_model(path: PathLike) -> _FastText:
    """Open a model that ``save_model``, `fastncd.save` or ``fastncd fit`` wrote."""
    with _open(path, "rb") as file:
        if file.read(len(_MAGIC)) == _MAGIC:
            raise ValueError(
                f"{path} is a model of fastText itself, which fastncd cannot run. Call "
                "train_supervised on its training file, and save that model"
            )
    saved = read_model(path)
    names = dict.fromkeys(map(str, saved.model.classes_), 0)
    match saved.fasttext:
        case {"prefix": str(prefix), "counts": dict(counts), "quantized": bool(quantized)} if (
            counts.keys() == names.keys()
        ):
            model = _FastText(saved.model, prefix, counts)
            model._quantized = quantized
            return model
    return _FastText(saved.model, _PREFIX, names)


def _open(path: PathLike, mode: str = "r", **options: Any) -> Any:
    try:
        return open(path, mode, **options)
    except OSError as error:  # fastText's programs expect a ValueError.
        raise ValueError(f"{path} cannot be opened: {error.strerror}") from error


def _split(line: str, prefix: str) -> tuple[str, list[str]]:
    """A line's text and its labels. Any word with the prefix is a label, wherever it stands."""
    parts = label_pattern(prefix).split(line)
    return "".join(parts[::2]).strip(), list(map(sys.intern, parts[1::2]))


def _read(path: PathLike, prefix: str) -> list[tuple[str, list[str]]]:
    with _open(path, encoding="utf-8-sig", errors="replace", newline="\n") as file:
        return [_split(line, prefix) for line in file]


def _with_labels(
    lines: list[tuple[str, list[str]]], known: dict[str, int]
) -> tuple[list[str], list[list[str]]]:
    """The texts that have a `known` label, and those labels."""
    rows = [(text, own) for text, labels in lines if (own := [x for x in labels if x in known])]
    return [text for text, _ in rows], [own for _, own in rows]


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else math.nan
