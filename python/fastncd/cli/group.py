"""``fastncd group``: put unlabelled texts in groups, and rank them for labelling."""

from pathlib import Path

from fastncd._native import INDEXABLE
from fastncd.cli.inputs import INPUTS, InputFlags
from fastncd.cli.options import JOBS
from fastncd.cli.output import OutputFlags
from fastncd.cli.parsing import option
from fastncd.cli.terminal import progress_bar


def command(
    *,
    sources: list[Path] = INPUTS,
    output: OutputFlags,
    reading: InputFlags,
    n_groups: int | None = option(
        "N", "Groups to make.  [default: from the data]", "--groups", min=1
    ),
    compressor: str = option("NAME", f"One of {', '.join(INDEXABLE)}.", default="lz77"),
    n_jobs: int | None = JOBS,
) -> None:
    """Put each text of INPUT in a group of similar texts.

    The output has the columns row, group, label_order and text. To make a model, sort it by
    label_order, label the first few hundred rows in a new column named label, and give that file
    to `fastncd fit --skip-unlabelled`.
    """
    from fastncd.grouping import MAX_TEXTS, group
    from fastncd.reporting.terminal import plain_text
    from fastncd.reporting.wording import counted, excerpt

    output.check(*sources)
    records = reading.records(sources, MAX_TEXTS + 1, labels=False, binary=True)
    if len(records) > MAX_TEXTS:
        raise ValueError(f"{sources[0]} has over {MAX_TEXTS:,} rows: group a sample")
    texts = [record.text for record in records if record.text]
    with progress_bar("Grouping") as update:
        jobs = -1 if n_jobs is None else n_jobs
        found = group(texts, n_groups, compressor=compressor, n_jobs=jobs, progress=update)

    numbers = zip((found.groups + 1).tolist(), (found.label_order + 1).tolist(), strict=True)
    rows = [
        (row, *(next(numbers) if text else (None, None)), excerpt(text, len(text)), name)
        for row, text, _, _, name in records
    ]
    schema = {"row": "int", "group": "int", "label_order": "int", "text": "text"}
    schema |= {"name": "text"} if any(record.name for record in records) else {}
    output.write_table(schema, list(zip(*rows, strict=True))[: len(schema)])
    details = [] if n_groups else ["That number was chosen from the data; --groups N sets another."]
    if empty := len(records) - len(texts):
        details.append(f"Rows with no text, and so no group: {empty:,}.")
    done = f"Made {counted(len(found.typical), 'group')} of {len(texts):,} texts, and wrote them"
    output.summarize(done, [*details, "", plain_text(found._elements(first_number=1))])
