"""The base of results that ``print`` and notebooks can show."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from fastncd.reporting import browser, terminal
from fastncd.reporting.elements import Element


class Result(ABC):
    @abstractmethod
    def _elements(self) -> Iterable[Element]:
        """What a terminal and a notebook show."""

    def __str__(self) -> str:
        return terminal.plain_text(self._elements())

    def _repr_html_(self) -> str:
        return browser.fragment(self._elements())
