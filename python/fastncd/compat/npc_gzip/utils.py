"""Random texts for tests, drawn from the `random` module's shared generator."""

import random
from string import ascii_uppercase, digits

from .exceptions import _BadArgument


def generate_sentence(number_of_words: int = 10) -> str:
    """Return random words of 1 to 50 capitals and digits.

    >>> len(generate_sentence(3).split())
    3
    """
    if number_of_words < 1:
        raise _BadArgument(f"number_of_words must be at least 1, not {number_of_words}")
    sizes = (random.randint(1, 50) for _ in range(number_of_words))
    return " ".join("".join(random.choices(ascii_uppercase + digits, k=size)) for size in sizes)


def generate_dataset(number_of_sentences: int) -> list[str]:
    """Return random sentences of 1 to 100 words."""
    if number_of_sentences < 1:
        raise _BadArgument(f"number_of_sentences must be at least 1, not {number_of_sentences}")
    return [generate_sentence(random.randint(1, 100)) for _ in range(number_of_sentences)]
