"""``fastncd classify``: fit and predict in one step."""

from fastncd.cli.options import Cleaning, Distance, Method, Reading, Search, Voting
from fastncd.cli.running import Input, Output, Train, fit, identity


def command(
    train: Train,
    source: Input,
    output: Output,
    method: Method,
    voting: Voting,
    distance: Distance,
    search: Search,
    cleaning: Cleaning,
    reading: Reading,
) -> None:
    """Learn from TRAIN and label each row of INPUT.

    The output has the columns row, prediction and confidence. If INPUT has labels, the accuracy
    is shown. After an interruption, the same command carries on where it stopped.
    """
    import numpy as np

    from fastncd.batch import Predictor

    model = method.build(cleaning, search, voting, distance)
    with output.open(source, reading, train, method.vectors, cleaning.misspellings) as reader:
        table = reading.training(train)
        predictor = Predictor(model, output.neighbors, np.array(table.rows))
        model_id = identity(model, table, method.vectors)
        fit(model, table)
        del table
        output.write(predictor, reader, model_id)
