"""``fastncd recall``: measure what the index misses on the user's own texts."""

import heapq
import random
from pathlib import Path

from fastncd.cli.inputs import INPUT, InputFlags, show_notes
from fastncd.cli.options import CANDIDATES, DistanceFlags
from fastncd.cli.parsing import argument, option
from fastncd.cli.terminal import progress_bar, say


def command(
    *,
    references: Path = argument("MODEL|TRAIN", "A saved neighbour model, or training texts."),
    source: Path = INPUT,
    distance: DistanceFlags,
    reading: InputFlags,
    candidates: int | None = CANDIDATES,
    sample: int = option("N", "Texts of INPUT to try.", default=200, min=1),
    k: int = option("N", "Neighbours to look for.", "-k", default=10, min=1),
) -> None:
    """Measure what --search index would miss.

    A fixed random sample of INPUT is searched both ways. Recall is the share of the true
    neighbours that the index finds; a tie in distance counts as found.
    """
    from fastncd._base.pipelines import final_step, prepared
    from fastncd.io.model_file import is_model, read_model
    from fastncd.neighbors.base import NeighborsBase

    with reading.open(source) as reader:
        draw = random.Random(0).random
        texts = heapq.nsmallest(sample, (r.text for r in reader if r.text), key=lambda _: draw())
    show_notes(reader.notes)
    if not texts:
        raise ValueError(f"{reader.name} has no row with a text")

    options = {"search": "index", "n_jobs": -1, **distance.given()}
    if candidates is not None:
        options["candidates"] = candidates
    with progress_bar("Searching both ways"):
        if is_model(references):
            model = read_model(references, **options).model
            if not isinstance(final_step(model), NeighborsBase):
                raise ValueError("recall applies only to a model fitted with --method ncd or lz77")
            corpus, texts = final_step(model).corpus_, prepared(model, texts)
        else:
            corpus = distance.corpus(reading.read(references).texts, **options)
        if not corpus:
            raise ValueError(f"{references} has no row with a text")
        k = min(k, len(corpus))
        recall = corpus.recall(texts, k)
    say(f"Recall: {recall:.4f} of the {k} nearest, over {len(texts):,} texts.")
    if recall < 1:
        say("A larger --candidates finds more, and takes longer.")
