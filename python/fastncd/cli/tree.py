"""``fastncd tree``: cluster texts, and draw the tree or write it in Newick format."""

import sys
from pathlib import Path

from fastncd._base.atomic import check_output, is_stream, write_whole
from fastncd._base.printable import safe
from fastncd.cli.inputs import STANDARD_STREAM, InputFlags, show_notes
from fastncd.cli.options import Lz77Flags
from fastncd.cli.parsing import argument, option
from fastncd.cli.terminal import progress_bar, say

_FORMATS = {".svg": "svg", ".png": "png"} | dict.fromkeys((".nwk", ".newick", ".tree"), "newick")
_EXCERPT_LENGTH = 50


def command(
    *,
    source: Path = argument("INPUT", "The texts: a folder, FASTA, a table, or one a line."),
    distance: Lz77Flags,
    reading: InputFlags,
    output: Path = option(
        "OUT",
        "A .svg or .png picture, or a .nwk file.  [default: Newick on standard output]",
        "--output",
        "-o",
        default=STANDARD_STREAM,
    ),
    name_column: str | None = option(
        "NAME",
        "Column of a table that names the leaves.  [default: the row, the label and the "
        "start of the text]",
    ),
    linkage: str = option("NAME", "average, complete, single or weighted.", default="average"),
) -> None:
    """Cluster the texts of INPUT into a tree.

    A picture shows the tree beside a heat map of the distances. The leaves are named by their
    paths in a folder, and by their headers in a FASTA file. The distance is always symmetric.
    """
    from fastncd._base.extras import require
    from fastncd.tree.clustering import MAX_DRAWN_LEAVES, MAX_LEAVES, build_tree
    from fastncd.tree.newick import to_newick

    format = "newick" if is_stream(output) else _FORMATS.get(output.suffix.lower())
    if format is None:
        raise ValueError(f"cannot write {output}: a tree's file ends in .svg, .png or .nwk")
    options = distance.given()
    if options.pop("order", "symmetric") != "symmetric":
        raise ValueError("a tree needs a symmetric distance, so it takes no other --order")
    check_output(output, source)
    max_rows = MAX_LEAVES
    if format != "newick":
        require("matplotlib", "report", "Drawing a tree")
        max_rows = MAX_DRAWN_LEAVES

    try:
        names, texts = _read(source, reading, name_column, max_rows + 1)
    except ValueError as error:
        # The reader is given the column of names as one to keep, and its messages say so.
        raise ValueError(str(error).replace("`keep`", "`name_column`")) from None
    if len(texts) > max_rows:
        raise ValueError(
            f"{source} has over {max_rows:,} texts. A picture shows up to {MAX_DRAWN_LEAVES:,}, "
            f"and a .nwk file holds up to {MAX_LEAVES:,}. The command search takes any number"
        )
    with progress_bar("Measuring") as update:
        tree = build_tree(texts, names, linkage=linkage, progress=update, **options)
    if format == "newick":
        data = f"{to_newick(tree)}\n".encode()
    else:
        from fastncd.tree.picture import draw_tree

        with progress_bar("Drawing"):
            data = draw_tree(tree, format)
    if output == STANDARD_STREAM:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        return
    write_whole(output, data)
    say(f"Wrote a tree of {len(texts):,} leaves to {safe(output)}.", stderr=is_stream(output))


def _read(
    path: Path, reading: InputFlags, name_column: str | None, max_rows: int
) -> tuple[list[str], list[str]]:
    """The names and texts of the first `max_rows` rows that have a text."""
    from fastncd.io.tables import joined_text
    from fastncd.reporting.wording import excerpt

    names: list[str] = []
    texts: list[str] = []
    with reading.open(path, keep=[name_column] if name_column else (), binary=True) as reader:
        for record in reader:
            name = joined_text(record.kept) or record.name
            if not record.text:
                reader.notes.append(f"{name or f'row {record.row}'} has no text, and is left out")
                continue
            label = f" {record.label}" if record.label else ""
            start = " ".join(excerpt(record.text, _EXCERPT_LENGTH).split())
            names.append(name or f"{record.row}{label}: {start}")
            texts.append(record.text)
            if len(texts) == max_rows:
                break
    show_notes(reader.notes)
    return names, texts
