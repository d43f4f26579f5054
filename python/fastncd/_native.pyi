from collections.abc import Callable
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

__version__: str

_Report = Callable[[int], object] | None

def cores() -> int: ...
def available_memory() -> int: ...

@final
class Measure:
    def __new__(
        cls,
        compressor: str | Callable[[bytes], float],
        level: int | None,
        metric: str,
        separator: bytes,
        order: str,
        engine: str,
    ) -> Measure: ...
    def length(self, text: bytes) -> float: ...
    def distance(self, query: bytes, reference: bytes) -> float: ...

@final
class Corpus:
    def __new__(cls, measure: Measure, indexed: bool = False) -> Corpus: ...
    def extend(self, texts: list[bytes], threads: int) -> None: ...
    def distances(
        self, queries: list[bytes], out: NDArray[Any], threads: int, progress: _Report
    ) -> None: ...
    def lengths(
        self, queries: list[bytes], out: NDArray[np.float64], threads: int
    ) -> tuple[list[float], list[float]]: ...
    def nearest(
        self,
        queries: list[bytes],
        exclude: list[int] | None,
        out: tuple[NDArray[np.float64], NDArray[np.intp]],
        threads: int,
        progress: _Report,
    ) -> None: ...

@final
class Parse:
    tokens: list[tuple[int, int, int, float, int]]
    overhead_bits: float
    block: str

def parse(data: bytes, gzip: bool) -> Parse: ...
