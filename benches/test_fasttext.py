"""The adapter for fastText beside fastText itself (``pip install fasttext``), on one thread."""

import pytest
from rivals import tokenised

from fastncd.compat import fasttext as adapter


@pytest.mark.parametrize("name", ["sample", "banking77"])
def test_each_call(race, dataset, tmp_path, name):
    packages = {"fastText": pytest.importorskip("fasttext"), "adapter": adapter}
    texts, labels, queries, _ = dataset(name)
    lines = map("__label__{} {}\n".format, labels, tokenised(texts))
    (path := tmp_path / "train.txt").write_text("".join(lines), "utf-8")
    queries, models = tokenised(queries), {}

    def train(key):
        settings = {"wordNgrams": 2, "dim": 50, "lr": 1, "epoch": 25, "thread": 1, "verbose": 0}
        models[key] = packages[key].train_supervised(str(path), **settings)

    jobs = {
        "train_supervised": train,
        "predict, a list": lambda key: models[key].predict(queries),
        "predict, a text a call": lambda key: [models[key].predict([q]) for q in queries],
        "test": lambda key: models[key].test(str(path)),
    }
    for job, run in jobs.items():
        race(f"{name}, {job}", {key: lambda k=key, f=run: f(k) for key in packages})
