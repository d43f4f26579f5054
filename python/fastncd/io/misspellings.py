"""Reading a table of misspellings for `fastncd.preprocessing.TextCleaner`."""

from fastncd._base.atomic import PathLike
from fastncd.io.tables import open_table

# The words by which a header is known, in the first column and in the second.
_HEADER_WORDS = (
    "wrong misspelling misspelled misspelt incorrect typo error from word",
    "right spelling correct correction corrected fix replacement to",
)


def read_misspellings(path: PathLike) -> dict[str, str]:
    """Read two columns, the wrong spelling and the right one, with or without a header."""
    with open_table(path, header=False) as reader:
        pairs = [(row.label, row.text.strip()) for row in reader if row.label]
    if not pairs:
        raise ValueError(f"{path} must have two columns: a wrong spelling, then the right one")
    first_row = zip(pairs[0], _HEADER_WORDS, strict=True)
    has_header = all(cell.lower() in words.split() for cell, words in first_row)
    return dict(pairs[has_header:])
