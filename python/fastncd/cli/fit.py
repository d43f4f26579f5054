"""``fastncd fit``: train a model and save it."""

from dataclasses import MISSING
from pathlib import Path

from fastncd._base.atomic import check_output
from fastncd._base.printable import safe
from fastncd.cli.inputs import TRAIN_HELP, InputFlags
from fastncd.cli.options import CleaningFlags, DistanceFlags, SearchFlags, VotingFlags
from fastncd.cli.parsing import argument, option
from fastncd.cli.terminal import say
from fastncd.cli.training import MethodFlags, fit


def command(
    *,
    train: list[Path] = argument("TRAIN...", TRAIN_HELP),
    output: Path = option("MODEL", "The file to write.", "--output", "-o", default=MISSING),
    method: MethodFlags,
    reading: InputFlags,
    cleaning: CleaningFlags,
    voting: VotingFlags,
    distance: DistanceFlags,
    search: SearchFlags,
) -> None:
    """Learn from TRAIN and save the model.

    The default method stores no training text. The compression methods store them all: share such
    a file only with those who may read them.
    """
    from fastncd._base.pipelines import final_step
    from fastncd.io.model_file import check_saveable, save

    name, model = method.build(cleaning, search, voting, distance)
    check_output(output, *train, method.vectors, cleaning.misspellings, seekable=True)
    check_saveable(model)
    table = reading.training(train)
    fit(name, model, table)
    # Row numbers are saved only if the file had gaps and the model has texts for them to number.
    implied = not hasattr(final_step(model), "vote") or table.rows[-1] == len(table)
    save(model, output, training_rows=None if implied else table.rows)
    size = output.stat().st_size
    shown = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.0f} kB"
    say(f"Saved the model to {safe(output)} ({shown}).")
