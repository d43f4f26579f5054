"""Races between ways of doing one job, and the table of their ratios."""

import os
import statistics
import time
from collections import defaultdict

import pytest
from inputs import load_dataset

# case -> contender -> best seconds an item
RESULTS = defaultdict(dict)
# Rounds stop once each contender has had this long on average, or after MAX_ROUNDS.
SECONDS = float(os.environ.get("FASTNCD_BENCH_SECONDS", "0.7"))
MAX_ROUNDS = 200
# A round that takes this long is not repeated: warming up is no part of its time.
ONE_ROUND_SECONDS = 30


@pytest.fixture
def dataset():
    """`dataset(name)` gives a shuffled corpus; "sample" is the bundled one."""

    def load(name):
        try:
            return load_dataset(name)
        except FileNotFoundError:
            pytest.skip(f"FASTNCD_DATA holds no {name} corpus")

    return load


@pytest.fixture
def race(benchmark):
    """Time the contenders in turns, so that noise meets them alike, and keep each one's best.

    `items` is how many items a call handles: one number, or one for each contender, so that a slow
    contender may do part of the job. Returns the best seconds an item of each.
    """

    def run(case, contenders, items=1):
        counts = items if isinstance(items, dict) else dict.fromkeys(contenders, items)
        best = RESULTS[case]

        def one_round():
            for name, contender in contenders.items():
                start = time.perf_counter()
                contender()
                seconds = (time.perf_counter() - start) / counts[name]
                best[name] = min(seconds, best.get(name, seconds))

        start = time.perf_counter()
        # The fixture may be used once in a test, which may hold several races.
        one_round() if benchmark.stats else benchmark.pedantic(one_round)
        seconds = time.perf_counter() - start
        rounds = min(max(int(SECONDS * len(contenders) / seconds), 1), MAX_ROUNDS)
        for _ in range(rounds if seconds < ONE_ROUND_SECONDS else 0):
            one_round()
        benchmark.extra_info[case] = dict(best)
        return best

    return run


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def pytest_terminal_summary(terminalreporter):
    tables = defaultdict(dict)
    for case, best in RESULTS.items():
        if best:
            tables[tuple(best)][case] = list(best.values())
    for names, cases in tables.items():
        ratios = {case: [times[0] / t for t in times[1:]] for case, times in cases.items()}
        rows = [["case", f"{names[0]} (an item)", *names[1:]]]
        rows += [
            [case, duration(cases[case][0]), *(f"{ratio:.2f}x" for ratio in ratios[case])]
            for case in cases
        ]
        if len(cases) > 1:
            means = map(statistics.geometric_mean, zip(*ratios.values(), strict=True))
            rows.append(["geometric mean", "", *(f"{mean:.2f}x" for mean in means)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        terminalreporter.section(f"times as fast as {names[0]}")
        for case, *cells in rows:
            cells = [cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True)]
            terminalreporter.line("  ".join([case.ljust(widths[0]), *cells]))
