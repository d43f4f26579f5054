"""What `audit` returns."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastncd._base.texts import Text
from fastncd.reporting.elements import Element, Heading, Line, TextTable
from fastncd.reporting.result import Result
from fastncd.reporting.wording import counted, excerpt
from fastncd.scoring.confusions import Label

_ROWS_SHOWN_PER_KIND = 5


@dataclass(frozen=True)
class Finding:
    """A row that deserves a look.

    Attributes
    ----------
    file : {"train", "test"}
        The set that the row is in.
    position : int
        The row's place in its set, from 0, so that ``texts[position]`` is its text.
    kind : {"mislabelled", "duplicate", "leak"}
    score : float
        From 0 to 1. For a wrong label, the other classes' share of the probability. For a duplicate
        or a leak, the similarity of the two texts, which is 1 only if they are equal apart from the
        amount of white space.
    label : label or None
        The label that the row has, or the list of them.
    suggestion : label or None
        The likelier label. For a duplicate or a leak, the other row's label if it is different.
    other_position : int or None
        The row that is repeated: an earlier one of the same set or, for a leak, a training row.
    text : str
        Bytes if the text is not UTF-8.
    """

    file: str
    position: int
    kind: str
    score: float
    label: Label | list[Label] | None
    suggestion: Label | list[Label] | None
    other_position: int | None
    text: Text


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """The result of `audit`. Iterating over it gives every `Finding`, kind by kind.

    ``pandas.DataFrame(result)`` makes a table of them.

    Attributes
    ----------
    mislabelled, duplicates, leaks : list of Finding
        Each with the likeliest first. The last two end with the near-copies, which score below 1.
    notes : list of str
        What could not be checked, and why.
    """

    mislabelled: list[Finding]
    duplicates: list[Finding]
    leaks: list[Finding]
    notes: list[str]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.mislabelled + self.duplicates + self.leaks)

    def __len__(self) -> int:
        return len(self.mislabelled) + len(self.duplicates) + len(self.leaks)

    def __repr__(self) -> str:
        return f"<Audit: {self._counts()}>"

    def _elements(self) -> Iterator[Element]:
        yield Line(f"Found {self._counts()}.", "verdict")
        yield from (Line(f"Note: {note}") for note in self.notes)
        columns = "file", "position", "kind", "score", "label", "suggestion", "other_position"
        rows = [[*columns, "text"]]
        for findings in self.mislabelled, self.duplicates, self.leaks:
            for finding in findings[:_ROWS_SHOWN_PER_KIND]:
                values = vars(finding) | {"score": f"{finding.score:.3f}"}
                cells = ("" if values[name] is None else str(values[name]) for name in columns)
                rows.append([*cells, excerpt(finding.text, 100)])
        if self:
            yield Heading("The likeliest of each kind")
            yield TextTable(rows, "<><><<><")

    def _counts(self) -> str:
        duplicates, leaks = (sum(f.score == 1 for f in x) for x in (self.duplicates, self.leaks))
        near = len(self.duplicates) + len(self.leaks) - duplicates - leaks
        return (
            f"{counted(len(self.mislabelled), 'likely wrong label')}, "
            f"{counted(duplicates, 'duplicate')}, {counted(leaks, 'leak')} and "
            f"{near:,} near-cop{'y' if near == 1 else 'ies'}"
        )
