"""``fastncd distances``: write a distance matrix, however large."""

from dataclasses import MISSING
from pathlib import Path

from fastncd._base.atomic import check_output, write_whole
from fastncd._base.printable import safe
from fastncd.cli.inputs import InputFlags
from fastncd.cli.options import DistanceFlags
from fastncd.cli.parsing import argument, option
from fastncd.cli.terminal import progress_bar, say


def command(
    *,
    a: Path = argument("A", "The rows' texts: a table, a folder, FASTA, or one a line."),
    output: Path = option("MATRIX.npy", "The file to write.", "--output", "-o", default=MISSING),
    distance: DistanceFlags,
    reading: InputFlags,
    b: Path | None = argument("[B]", "The columns' texts.  [default: A]", default=None),
    dtype: str = option("NAME", "float64 or float32.", default="float64"),
    names: Path | None = option("FILE", "Also write the name of each row and column, as JSON."),
) -> None:
    """Write the distances from A's texts to B's.

    The matrix is a NumPy file, and may be larger than memory. Row i is row i of A, empty rows
    included. A folder's files come in the order of their paths. After an interruption,
    the same command resumes where it stopped.
    """
    import json

    from fastncd.batch.matrix import write_matrix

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
    with progress_bar("Measuring") as update:
        write_matrix(output, rows, distance.corpus(columns), dtype, update)
    if names is not None:
        write_whole(names, f"{json.dumps({'rows': row_names, 'columns': column_names})}\n".encode())
    say(f"Wrote a {len(rows):,} x {len(columns):,} {dtype} matrix to {safe(output)}.")


def _read(path: Path, reading: InputFlags) -> tuple[list[str | int], list[bytes]]:
    """What each text is called (a path, a FASTA header or a row number), and the texts."""
    from fastncd._base.texts import as_bytes

    if not (records := reading.records(path, binary=True)):
        raise ValueError(f"{path} holds no texts")
    names = [record.name or record.row for record in records]
    return names, as_bytes(record.text for record in records)
