"""``fastncd distances``: write a distance matrix, however large."""

import io
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastncd._base.atomic import atomic_path, check_output
from fastncd.cli.options import DistanceFlags, InputFlags, show_notes
from fastncd.cli.parsing import Argument, Option
from fastncd.cli.terminal import progress_bar, safe, say

# Rows are written in blocks of this many bytes. A memory map would count against the process's
# memory, and on a full disk would kill it without a message.
_BLOCK_BYTES = 32 << 20


def command(
    a: Annotated[
        Path,
        Argument(metavar="A", help="The rows' texts: a table, a folder, FASTA, or one a line."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="MATRIX.npy", help="The file to write.")
    ],
    distance: DistanceFlags,
    reading: InputFlags,
    b: Annotated[
        Path | None, Argument(metavar="[B]", help="The columns' texts.  [default: A]")
    ] = None,
    dtype: Annotated[str, Option(metavar="NAME", help="float64 or float32.")] = "float64",
    names: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the name of each row and column, as JSON."),
    ] = None,
) -> None:
    """Write the distances from A's texts to B's.

    The matrix is a NumPy file, and may be larger than memory. Row i is row i of A, empty rows
    included. A folder's files are taken as bytes, in the order of their paths. After an
    interruption, the same command carries on where it stopped.
    """
    import json

    import numpy as np

    from fastncd.batch.checkpoint import checkpoint
    from fastncd.batch.job import digest_texts

    if dtype not in ("float64", "float32"):
        raise ValueError(f"--dtype is float64 or float32, not {dtype!r}")
    if output.suffix.lower() not in (".npy", ""):
        raise ValueError(f"the matrix is a NumPy file: name it {output.stem}.npy")
    check_output(output, a, b, seekable=True)
    if names is not None:
        check_output(names, a, b, seekable=True)
        if names.resolve() == output.resolve():
            raise ValueError("--names and --output must be different files")

    row_names, rows = _read(a, reading)
    column_names, columns = (row_names, rows) if b in (None, a) else _read(b or a, reading)
    shape, row_bytes = (len(rows), len(columns)), len(columns) * np.dtype(dtype).itemsize
    settings = replace(distance, n_jobs=None), dtype, shape
    job = digest_texts([*rows, *columns], settings)

    with checkpoint(output, job) as partial, progress_bar("Measuring") as update:
        first = partial.saved["rows"] if partial.saved else 0
        size = (len(rows) - first) * row_bytes
        free = shutil.disk_usage(output.resolve().parent).free
        if size > free:
            raise ValueError(
                f"a {shape[0]:,} x {shape[1]:,} matrix needs {size / 1e9:,.1f} GB, and the disk "
                f"has {free / 1e9:,.1f} GB free"
            )
        corpus = distance.corpus(columns)
        if partial.saved is None:
            header = io.BytesIO()
            layout = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(header, layout)
            partial.append(header.getvalue(), {"rows": 0})
        step = max(1, _BLOCK_BYTES // row_bytes)
        for start in range(first, len(rows), step):

            def progress(done: int, _: int, before: int = start * len(columns)) -> None:
                update(before + done, len(rows) * len(columns))

            block = corpus.distances(rows[start : start + step], dtype=dtype, progress=progress)
            partial.append(block.tobytes(), {"rows": start + len(block)})
        partial.finish(lambda written: written)
    if names is not None:
        with atomic_path(names) as path:
            path.write_text(json.dumps({"rows": row_names, "columns": column_names}) + "\n")
    say(f"Wrote a {shape[0]:,} x {shape[1]:,} {dtype} matrix to {safe(output)}.")


def _read(path: Path, reading: InputFlags) -> tuple[list[Any], list[bytes]]:
    """What each text is called (a path, a FASTA header or a row number), and its bytes."""
    from fastncd.io.tables import folder_files

    names: list[Any]
    if path.is_dir():
        names = folder_files(path)
        texts = [(path / name).read_bytes() for name in names]
    else:
        with reading.open(path) as reader:
            records = list(reader)
        show_notes(reader.notes)
        names = [record.name if reader.has_names else record.row for record in records]
        texts = [record.text.encode() for record in records]
    if not texts:
        raise ValueError(f"{path} holds no texts")
    return names, texts
