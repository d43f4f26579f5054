"""What counts as a word, for the cleaner and the word baselines."""

import functools
import unicodedata


@functools.cache
def word_character() -> str:
    r"""A regular expression for one character of a word.

    Python's ``\w`` leaves out combining marks, so it cuts Hindi or Tamil words at each vowel.

    >>> import re
    >>> re.findall(word_character() + "+", "हिंदी, ok")
    ['हिंदी', 'ok']
    """
    marks = (
        mark for mark in map(chr, range(0x300, 0xFE00)) if unicodedata.category(mark)[0] == "M"
    )
    return rf"[\w{''.join(marks)}]"
