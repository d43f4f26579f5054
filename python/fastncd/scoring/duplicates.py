"""The one rule for when a text repeats another.

*Duplicates* are equal apart from the amount of white space, and have a similarity of 1.
*Near-copies* have a lower one. It ignores case, punctuation, reference numbers and the passages
that many texts share, and measures what is left by its compression distance under lz77.
"""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from hashlib import blake2b

import numpy as np

from fastncd._base.arrays import Floats, Ints
from fastncd._base.texts import Text
from fastncd.distance.options import DistanceOptions
from fastncd.scoring import shingles

#: Texts are near-copies from this similarity up: about one word in ten is changed.
MIN_SIMILARITY = 0.8
_MAX_SIMILARITY_IF_EDITED = 0.99
_WORD_WITH_DIGIT = re.compile(r"(?<![0-9a-z-])([a-z-]*[0-9](?:[0-9a-z-]|[.,:/][0-9])*)")
_LONGEST_NUMBER = 64
# A text with fewer other bytes than this for each of its numbers is about those numbers.
_BYTES_PER_NUMBER = 8


def fingerprint(text: Text) -> bytes:
    """A short key that duplicates share, and no other texts.

    >>> fingerprint("my card") == fingerprint(" my  card") != fingerprint("My card")
    True
    """
    text = decoded(text)
    data = text if isinstance(text, bytes) else _encoded(" ".join(text.split()))
    return blake2b(data, digest_size=16).digest()


def group_duplicates(texts: Iterable[Text]) -> Ints:
    """Number the texts in order of appearance, with one number for duplicates."""
    return group_equal(map(fingerprint, texts))


def group_near_copies(texts: Iterable[Text], similarity: float = MIN_SIMILARITY) -> Ints:
    """Number the texts in order of appearance, with one number for a text and its near-copies.

    Each text is at least `similarity` alike to the first of its group, so groups do not chain.

    >>> group_near_copies(["Lost my card, ref 1041", "Hello", "lost my card (ref 77)"]).tolist()
    [0, 1, 0]
    """
    return CopyFinder(texts, similarity).groups()


def group_equal(items: Iterable[Hashable]) -> Ints:
    """Number the distinct items in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items], np.intp)


def decoded(text: Text) -> Text:
    """A text as a string if it is UTF-8, and otherwise as bytes."""
    try:
        return text.decode() if isinstance(text, bytes) else text
    except UnicodeDecodeError:
        return text


class CopyFinder:
    """Finds the texts that repeat an earlier one. It reads `texts` once, and may miss a near-copy.

    >>> finder = CopyFinder(["my card", "hello", "MY CARD", "hello "])
    >>> [part.tolist() for part in finder.matches(slice(2, 4), among=slice(2))]
    [[0, 1], [0.99, 1.0]]
    """

    def __init__(self, texts: Iterable[Text], similarity: float = MIN_SIMILARITY) -> None:
        if not 0 < similarity <= 1:
            raise ValueError(f"a similarity is above 0 and at most 1, unlike {similarity}")
        forms: dict[bytes, int] = {}
        keys = [(fingerprint(t), forms.setdefault(_normalized(t), len(forms))) for t in texts]
        self._duplicates = group_equal(key for key, _ in keys)
        self._forms = np.array([form for _, form in keys], np.intp)
        self._least, self._lz77 = similarity, DistanceOptions("lz77").measure()
        # A few bytes beside a common passage are too little to compare, so such a text matches
        # only those of the same form.
        rests = shingles.without_common_passages(list(forms)) if forms else ()
        self._contents = [
            rest if len(rest) >= min(len(form), shingles.PASSAGE) else b""
            for form, rest in zip(forms, rests, strict=True)
        ]
        self._signatures = shingles.signatures(self._contents or [b""])

    def matches(self, rows: slice = slice(None), among: slice = slice(None)) -> tuple[Ints, Floats]:
        """For each of `rows`, the earlier row of `among` that it repeats, and their similarity.

        A row that repeats none gets -1 and 0.
        """
        positions = np.arange(len(self._forms))
        asked, earlier = positions[rows], positions[among]
        others, scores = np.full(len(asked), -1), np.zeros(len(asked))
        for numbers, score in (self._forms, _MAX_SIMILARITY_IF_EDITED), (self._duplicates, 1):
            first = np.full(len(positions), len(positions))
            np.minimum.at(first, numbers[earlier], earlier)
            found = (first[numbers[asked]] < asked) & (score >= self._least)
            others[found], scores[found] = first[numbers[asked[found]]], score

        left = np.flatnonzero(others < 0)
        earlier = earlier[np.sort(np.unique(self._forms[earlier], return_index=True)[1])]
        if len(earlier):
            ours, theirs = (self._signatures[self._forms[part]] for part in (asked[left], earlier))
            best, shares = shingles.best_candidates(ours, theirs, earlier.searchsorted(asked[left]))
            # Texts that share this few shingles are not worth compressing together.
            likely = shares >= self._least / 5
            for at, other in zip(left[likely], earlier[best[likely]], strict=True):
                if (similarity := self._similarity(asked[at], other)) >= self._least:
                    others[at], scores[at] = other, similarity
        return others, scores

    def groups(self) -> Ints:
        """As `group_near_copies`."""
        firsts, forms = list(range(len(self._forms))), self._forms.tolist()
        for row, other in enumerate(self.matches()[0].tolist()):
            if other >= 0 and (
                firsts[other] == other
                or forms[other] == forms[row]
                or self._similarity(row, firsts[other]) >= self._least
            ):
                firsts[row] = firsts[other]
        return group_equal(firsts)

    def _similarity(self, row: int, other: int) -> float:
        x, y = self._contents[self._forms[row]], self._contents[self._forms[other]]
        if not (x and y):
            return 0
        # A text's distance to itself is above 0, and the shorter the text, the more so.
        alike = (1 - self._lz77.distance(x, y)) / max(1 - self._lz77.distance(x, x), 0.1)
        # A repeated phrase compresses like the phrase itself, so the lengths must agree too.
        return min(alike, 2 * min(len(x), len(y)) / (len(x) + len(y)), _MAX_SIMILARITY_IF_EDITED)


class _WithoutPunctuation(dict[int, int | None]):
    """A table for `str.translate` that looks each character up when it first meets it."""

    def __missing__(self, point: int) -> int | None:
        # Punctuation, separators, control and format characters, and accents typed on their own.
        ignored = unicodedata.category(chr(point)).startswith(("P", "Z", "Cc", "Cf", "Sk"))
        return self.setdefault(point, None if ignored else point)


_WITHOUT_PUNCTUATION = _WithoutPunctuation()


def _normalized(text: Text) -> bytes:
    """A text's form: the text without case, spacing, punctuation or reference numbers."""
    if isinstance(text := decoded(text), bytes):
        return text
    folded = unicodedata.normalize("NFKC", text).casefold()
    parts = _WORD_WITH_DIGIT.split(folded)
    kept = [part for at, part in enumerate(parts) if not (at % 2 and _is_number(part))]
    form = _encoded("".join(kept).translate(_WITHOUT_PUNCTUATION))
    if len(form) < _BYTES_PER_NUMBER * (len(parts) - len(kept)):
        form = _encoded(folded.translate(_WITHOUT_PUNCTUATION))
    # In a text with nothing but punctuation, such as ":)", the punctuation is the content.
    return form or _encoded("".join(folded.split()))


def _is_number(word: str) -> bool:
    """Whether a word with a digit is a number, date, hash or code, unlike "mp3" or "windows10"."""
    if len(word) > _LONGEST_NUMBER:
        return False
    is_random = len(set(word)) >= 5 and re.search("[0-9][a-z]", word) is not None
    return is_random or word.isdigit() or sum(map(str.isdigit, word)) >= max(3, len(word) / 4)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
