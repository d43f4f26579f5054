from collections.abc import Callable, Iterable
from typing import Any, ClassVar, final

import numpy as np
from numpy.typing import NDArray

__version__: str

COMPRESSORS: tuple[str, ...]
INDEXABLE: tuple[str, ...]
METRICS: tuple[str, ...]
ORDERS: tuple[str, ...]
ENGINES: tuple[str, ...]
WEIGHTS: tuple[str, ...]
TIE_BREAKS: tuple[str, ...]

_Report = Callable[[int], object] | None

def cores() -> int: ...
def available_memory() -> int: ...
def guess_encoding(blocks: Iterable[bytes]) -> str: ...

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
    def counts_bits(self) -> bool: ...
    def distance(self, query: bytes, reference: bytes) -> float: ...
    def search_costs_ns(
        self, queries: list[int], references: list[int], indexed: bool, candidates: int | None
    ) -> list[float]: ...
    def corpus_bytes(self, sizes: list[int], indexed: bool) -> int: ...

@final
class Corpus:
    def __new__(cls, measure: Measure, indexed: bool) -> Corpus: ...
    def __len__(self) -> int: ...
    def document_count(self) -> int: ...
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
        exact_and_candidates: tuple[bool, int | None],
        out: tuple[NDArray[np.float64], NDArray[np.intp]],
        threads: int,
        progress: _Report,
    ) -> None: ...

@final
class Ballots:
    max_k: int
    @staticmethod
    def search(
        corpus: Corpus,
        labels: tuple[NDArray[np.intp], NDArray[np.float64] | None],
        k_and_candidates: tuple[int, int | None],
        leave_out_copies: bool,
        queries: list[bytes],
        threads: int,
        progress: _Report,
    ) -> Ballots: ...
    @staticmethod
    def of_matrix(
        distances: NDArray[np.float64], classes: NDArray[np.intp], max_k: int
    ) -> Ballots: ...
    def __len__(self) -> int: ...
    def __getitem__(self, mask: NDArray[np.bool_], /) -> Ballots: ...
    def count(self, k: int, rules: object) -> dict[str, NDArray[Any]]: ...

@final
class Parse:
    tokens: NDArray[np.int64]
    code_bits: NDArray[np.float64]
    overhead_bits: float
    blocks: list[str]
    is_own: bool

def parse(data: bytes, compressor: str, level: int | None) -> Parse: ...

@final
class Ppm:
    def __new__(cls) -> Ppm: ...
    def learn(
        self,
        texts: list[bytes],
        labels: list[int],
        copies: list[int],
        numbers: list[int],
        classes: int,
        threads: int,
    ) -> None: ...
    def byte_entropy(self) -> float: ...
    def code_lengths(self, texts: list[bytes], threads: int) -> NDArray[np.float64]: ...
    def byte_costs(self, text: bytes) -> NDArray[np.float64]: ...

@final
class Mixture:
    PROGRESS: ClassVar[int]
    def __new__(
        cls,
        table: bytes,
        weighting: list[float],
        biases: list[float],
        calibration: list[float],
        several_labels: bool,
        version_2_factor: float | None = None,
    ) -> Mixture: ...
    @staticmethod
    def fit(
        texts: list[bytes],
        codes: NDArray[np.uint16],
        starts: NDArray[np.intp],
        weights: NDArray[np.float64],
        several_labels: bool,
        log_factors: list[float],
        max_bytes: int | None,
        threads: int,
        progress: Callable[[int], object] | None,
    ) -> tuple[Mixture, float | None]: ...
    def table(self) -> bytes: ...
    def numbers(self) -> tuple[list[float], list[float], list[float]]: ...
    def rows(self, texts: list[bytes], calibrated: bool, threads: int) -> NDArray[np.float64]: ...
    def best(self, texts: list[bytes], threads: int) -> NDArray[np.intp]: ...
    def top(
        self, texts: list[bytes], count: int | None, threads: int
    ) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.intp]]: ...
    def contributions(self, text: bytes, classes: list[int]) -> NDArray[np.float64]: ...

@final
class CopyFinder:
    def __new__(cls, texts: list[bytes], similarity: float) -> CopyFinder: ...
    def matches(
        self, rows: slice, among: slice
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
    def groups(self) -> NDArray[np.intp]: ...

def fingerprints(texts: list[bytes]) -> list[bytes]: ...

@final
class Primed: ...

def prime(classes: list[list[bytes]], dictionaries: int | None, threads: int) -> list[Primed]: ...
def primed_lengths(
    classes: list[Primed], texts: list[bytes], threads: int
) -> NDArray[np.float64]: ...
