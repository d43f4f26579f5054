"""What counts as a word, for the cleaner, the word baselines and fastText's format."""

import functools
import re
import unicodedata

#: fastText ends a word at ASCII white space only.
FASTTEXT_SPACE = " \t\n\v\f\r\0"


@functools.cache
def label_pattern(prefix: str = "__label__") -> re.Pattern[str]:
    """Matches a label in fastText's format, which is any word with the prefix, and its spaces."""
    start, space = re.escape(prefix), FASTTEXT_SPACE
    return re.compile(f"{start}(?<![^{space}]{start})([^{space}]*)[{space}]*")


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
