"""``fastncd classify``: fit and predict in one step."""

from pathlib import Path

from fastncd.cli.inputs import INPUT, TRAIN, InputFlags
from fastncd.cli.options import CleaningFlags, DistanceFlags, SearchFlags, VotingFlags
from fastncd.cli.output import JobOutputFlags
from fastncd.cli.predictions import PredictionFlags, write_predictions
from fastncd.cli.training import MethodFlags, fit, model_digest


def command(
    *,
    train: Path = TRAIN,
    source: Path = INPUT,
    output: JobOutputFlags,
    predictions: PredictionFlags,
    method: MethodFlags,
    reading: InputFlags,
    cleaning: CleaningFlags,
    voting: VotingFlags,
    distance: DistanceFlags,
    search: SearchFlags,
) -> None:
    """Learn from TRAIN and label each row of INPUT.

    The output has the columns row, prediction and confidence. If INPUT has labels, the accuracy
    is shown. After an interruption, the same command resumes where it stopped.
    """
    import numpy as np

    from fastncd.io.tables import label_list

    name, model = method.build(cleaning, search, voting, distance, neighbors=predictions.neighbors)
    output.check(source, train, method.vectors, cleaning.misspellings)
    table = reading.training(train)
    predictor = predictions.predictor(model, np.array(table.rows))
    # INPUT is opened before the fit, so that a mistake in it or in the options costs no time.
    classes = {name for row in table.labels or () for name in label_list(row)}
    with reading.open(source, keep=output.kept, classes=classes) as reader:
        model_id = model_digest(name, model, table, method.vectors)
        fit(name, model, table)
        write_predictions(predictor, reader, output, model_id=model_id, training_texts=table.texts)
