"""Ways to make one string of two."""


def concatenate_with_space(stringa: str, stringb: str) -> str:
    """Join two strings with a space."""
    return " ".join((stringa, stringb))


def aggregate_strings(stringa: str, stringb: str, by_character: bool = False) -> str:
    """Take words from the two strings in turn, until one runs out.

    As in npc-gzip, `by_character` only leaves out the spaces.

    >>> aggregate_strings("a b c", "1 2")
    'a 1 b 2'
    """
    pairs = zip(stringa.split(), stringb.split(), strict=False)
    return ("" if by_character else " ").join(word for pair in pairs for word in pair)
