"""Keeping users' text from being obeyed by a terminal."""

import re

# Control characters, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object, keep: str = "") -> str:
    r"""`text` on one line, with every character that a terminal would obey spelled out.

    A surrogate that stands for a byte that is not UTF-8 is spelled as that byte.

    >>> print(safe("red\x1b[31m\ncaf\udce9"))
    red\x1b[31m\ncaf\xe9
    """

    def spelled(hit: re.Match[str]) -> str:
        return hit[0] if hit[0] in keep else ascii(hit[0])[1:-1].replace(r"\udc", r"\x")

    return _UNSAFE.sub(spelled, str(text))
