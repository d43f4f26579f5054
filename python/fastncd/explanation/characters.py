"""From bytes, which compressors see, to characters, which readers see."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

_JOINER = "\u200d"
# Like combining marks, these belong to the character before them: the zero-width joiner, Hangul
# vowels and finals, skin tones, and the tags of flags.
_ATTACHED = ((0x200D, 0x200D), (0x1160, 0x11FF), (0x1F3FB, 0x1F3FF), (0xE0020, 0xE007F))
_LONGEST_RUN_OF_FLAGS = 600


def decode(data: bytes) -> str:
    """The text, with one stand-in character for each byte that is not UTF-8."""
    return data.decode(errors="surrogateescape")


def byte_offsets(text: str) -> NDArray[np.int64]:
    """Where each character of a `decode`d text starts in its bytes, and where the last one ends.

    >>> byte_offsets(decode(b"a\\xc3\\xa9\\xff"))
    array([0, 1, 3, 4])
    """
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    widths = np.searchsorted([0, 0x80, 0x800, 0x10000], points, side="right")
    widths[(points >= 0xDC80) & (points <= 0xDCFF)] = 1
    return np.concatenate([[0], widths.cumsum()])


def can_split(text: str, at: int) -> bool:
    """Whether a cut before ``text[at]`` leaves every accent with its letter and every emoji whole.

    >>> [can_split("e\\u0301!", at) for at in range(4)]
    [True, False, True, True]
    """
    if not 0 < at < len(text):
        return True
    if text[at - 1] == _JOINER:
        return False
    point = ord(text[at])
    if point < 0x300:
        return True
    if _is_flag_letter(text[at]):
        # A flag is two such letters, so a cut is allowed after an even number of them.
        start = at
        while start > max(0, at - _LONGEST_RUN_OF_FLAGS) and _is_flag_letter(text[start - 1]):
            start -= 1
        return (at - start) % 2 == 0
    is_mark = unicodedata.category(text[at]).startswith("M")
    return not (is_mark or any(low <= point <= high for low, high in _ATTACHED))


def _is_flag_letter(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"
