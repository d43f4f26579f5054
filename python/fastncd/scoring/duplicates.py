"""The one rule for when two texts are duplicates: they differ only in case, spacing or punctuation.

The rule gives each text a key, so it costs one pass over the texts and works on a stream.
"""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from hashlib import blake2b

import numpy as np

from fastncd._base.arrays import Ints
from fastncd._base.texts import Text, Texts

_GAP_BETWEEN_DIGITS = re.compile(r" (?<=\d ) *(?=\d)")


class _PunctuationToSpace(dict[int, int]):
    """A table for `str.translate` that looks each character up when it first meets it."""

    def __missing__(self, point: int) -> int:
        # Punctuation, separators, control and format characters, and accents typed on their own.
        # Other symbols carry meaning: "$5" is not "£5", and "a<b" is not "a>b".
        ignored = unicodedata.category(chr(point)).startswith(("P", "Z", "Cc", "Cf", "Sk"))
        self[point] = ord(" ") if ignored else point
        return self[point]


_PUNCTUATION_TO_SPACE = _PunctuationToSpace()


def fingerprint(text: Text) -> bytes:
    """A short key that duplicates share.

    >>> fingerprint("Where's my card?") == fingerprint("  wheres my CARD")
    True
    >>> fingerprint("3.5 stars") == fingerprint("35 stars")
    False
    """
    return blake2b(normalized(text), digest_size=16).digest()


def group_duplicates(texts: Texts) -> Ints:
    """Number the texts in order of appearance, with one number for duplicates.

    >>> group_duplicates(["b", "a", "B!"]).tolist()
    [0, 1, 0]
    """
    return group_equal(map(fingerprint, texts))


def group_equal(items: Iterable[Hashable]) -> Ints:
    """Number the distinct items in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items], np.intp)


def normalized(text: Text) -> bytes:
    """The text without case, spacing or punctuation."""
    if isinstance(text, bytes):
        try:
            text = text.decode()
        except UnicodeDecodeError as error:
            # Binary data has no case or punctuation.
            return error.object
    spaced = unicodedata.normalize("NFKC", text).casefold().translate(_PUNCTUATION_TO_SPACE)
    joined = _GAP_BETWEEN_DIGITS.sub(".", spaced).replace(" ", "")
    # In a text with nothing but punctuation, such as ":)", the punctuation is the content.
    return (joined or "".join(text.split())).encode(errors="surrogatepass")
