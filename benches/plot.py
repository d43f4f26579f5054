"""Draw docs/speed.png from a run of the kernel's benchmark.

pytest benches/test_kernel.py --benchmark-json run.json
python benches/plot.py run.json
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

# Each contender's name in the legend, its marker and its colour.
SERIES = {
    "copy()": ("Python, compressobj.copy()", "x", "#777777"),
    "portable": ("kernel, portable", "^", "#e69f00"),
    "avx2": ("kernel, AVX2", "s", "#009e73"),
    "lz77": ("lz77", "D", "#cc79a7"),
}


def main(path):
    runs = json.loads(Path(path).read_text())["benchmarks"]
    cases = {case: times for run in runs for case, times in run["extra_info"].items()}
    names = sorted(cases, key=lambda name: -cases[name]["python"])
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for key, (label, marker, colour) in SERIES.items():
        if key in cases[names[0]]:
            ratios = [cases[name]["python"] / cases[name][key] for name in names]
            axes.scatter(ratios, names, marker=marker, color=colour, label=label, zorder=2)
    ticks = [1, 2, 5, 10, 20, 50]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_xlabel("Pairs a second on one thread, against Python's gzip loop")
    axes.grid(color="#e4e4e4")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "speed.png", dpi=110)


if __name__ == "__main__":
    main(sys.argv[1])
