"""Making users' text safe to show."""

import re

# Control characters, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object, keep: str = "") -> str:
    r"""`text` on one line, with every character that a terminal would obey spelled out.

    >>> print(safe("red\x1b[31m\nline"))
    red\x1b[31m\nline
    """
    return _UNSAFE.sub(lambda hit: hit[0] if hit[0] in keep else ascii(hit[0])[1:-1], str(text))
