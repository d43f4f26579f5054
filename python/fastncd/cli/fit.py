"""``fastncd fit``: train a model and save it."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fastncd._base.atomic import check_output
from fastncd.cli.options import Cleaning, Distance, Method, Reading, Search, Voting
from fastncd.cli.running import Train, fit
from fastncd.cli.terminal import safe, say


def command(
    train: Train,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    method: Method,
    voting: Voting,
    distance: Distance,
    search: Search,
    cleaning: Cleaning,
    reading: Reading,
) -> None:
    """Learn from TRAIN and save the model, for predict and explain.

    The file may hold the training texts: share it only with those who may read them.
    """
    from fastncd.io.model_file import check_saveable, save

    model = method.build(cleaning, search, voting, distance)
    check_output(output, train, method.vectors, cleaning.misspellings, seekable=True)
    check_saveable(model)
    table = reading.training(train)
    fit(model, table)
    save(model, output, training_rows=None if table.rows[-1] == len(table) else table.rows)
    say(f"Saved the model to {safe(output)}.")
