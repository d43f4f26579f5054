"""Writing a distance matrix to a NumPy file, block by block, so that it may exceed memory."""

import io
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fastncd._base.progress import Report, shifted
from fastncd.batch.checkpoint import checkpoint
from fastncd.batch.job import digest_texts
from fastncd.distance.corpus import Corpus

# Rows are written in blocks of this many bytes. A memory map would count against the process's
# memory, and on a full disk would kill it without a message.
_BLOCK_BYTES = 32 << 20


def write_matrix(
    path: Path, rows: Sequence[bytes], corpus: Corpus, dtype: str, progress: Report
) -> None:
    """Write the distances from `rows` to `corpus`, or resume a run that was stopped."""
    shape, row_bytes = (len(rows), len(corpus)), len(corpus) * np.dtype(dtype).itemsize
    job = digest_texts([*rows, *corpus.texts], (corpus.options, dtype, shape))
    with checkpoint(path, job) as partial:
        first = partial.saved["rows"] if partial.saved else 0
        size = (len(rows) - first) * row_bytes
        free = shutil.disk_usage(path.resolve().parent).free
        if size > free:
            raise ValueError(
                f"a {shape[0]:,} x {shape[1]:,} matrix needs {size / 1e9:,.1f} GB, and the disk "
                f"has {free / 1e9:,.1f} GB free"
            )
        if partial.saved is None:
            header = io.BytesIO()
            layout = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(header, layout)
            partial.append(header.getvalue(), {"rows": 0})
        step = max(1, _BLOCK_BYTES // row_bytes)
        for start in range(first, len(rows), step):
            report = shifted(progress, start * len(corpus), len(rows) * len(corpus))
            block = corpus.distances(rows[start : start + step], dtype=dtype, progress=report)
            partial.append(block.tobytes(), {"rows": start + len(block)})
        partial.finish(lambda written: written)
