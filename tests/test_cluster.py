import json
import logging
import os
import socket
from pathlib import Path

import pandas as pd
import psutil
import pytest
from running import many_rows, refusal, run

from fastncd import NCDClassifier, cluster, save
from fastncd.batch.predicting import PredictTask
from fastncd.batch.predictor import Predictor
from fastncd.io.tables import Reader
from fastncd.sample import load_sample

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")

TEXTS, LABELS, QUERIES, _ = load_sample()
PREDICT = ("predict", "model", "in.csv", "--neighbors", "--keep", "id", "-o")


class Witness:
    """A compressor that leaves a line in a file each time it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __setstate__(self, state):
        self.path = state["path"]
        with open(self.path, "a") as file:
            print(os.getpid(), file=file)

    def __call__(self, data):
        return len(set(data))


@pytest.fixture(scope="module")
def client():
    with (
        # This manager deletes a worker's copy of the model if it finds the worker idle.
        dask.config.set({"distributed.scheduler.active-memory-manager.start": False}),
        distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as local,
        distributed.Client(local) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def _job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Predictor, "max_rows", 20)
    save(NCDClassifier(3).fit(TEXTS[:40], LABELS[:40]), "model")
    many_rows("in.csv", 1000)


def test_a_dataframe_gets_the_local_predictions_and_the_model_travels_once(client, tmp_path):
    model = NCDClassifier(3, compressor=Witness(tmp_path / "log")).fit(TEXTS, LABELS)
    frame = pd.DataFrame({"body": [None, *QUERIES]}, index=range(500, 499 - len(QUERIES), -1))
    parts = dd.from_pandas(frame, npartitions=20, sort=False)
    result = cluster.predict_dataframe(model, parts, "body", neighbors=True).compute()

    assert result.index.tolist() == frame.index.tolist()
    assert result.iloc[0].isna().all()
    assert result["prediction"][1:].tolist() == model.predict(QUERIES).tolist()
    assert result["neighbor_rows"][1:].tolist() == (model.kneighbors(QUERIES)[1] + 1).tolist()
    unpacked = list(map(int, (tmp_path / "log").read_text().split()))
    assert len(unpacked) == len(set(unpacked))
    assert set(unpacked) <= set(client.run(os.getpid).values())
    with pytest.raises(ValueError, match="no column 'text'"):
        cluster.predict_dataframe(model, parts)


def test_the_command_uses_both_workers_and_gives_the_local_bytes(client):
    def tasks_done():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    local, before = run(*PREDICT, "local.csv"), tasks_done()
    remote = run(*PREDICT, "remote.csv", "--scheduler", client.scheduler.address)
    assert Path("remote.csv").read_bytes() == Path("local.csv").read_bytes()
    assert remote.out == local.out.replace("local", "remote")
    assert all(done > before[worker] for worker, done in tasks_done().items())


def test_killing_a_worker_midway_changes_nothing(client, monkeypatch):
    run(*PREDICT, "local.csv")
    output, victims = PredictTask.output, []

    def kill_the_busier_worker(task, batch, *rest):
        if batch.rows[0] > 300 and not victims:
            held = client.run(lambda dask_worker: (len(dask_worker.data), os.getpid()))
            victims.append(max(held.values())[1])
            psutil.Process(victims[0]).kill()
        return output(task, batch, *rest)

    monkeypatch.setattr(PredictTask, "output", kill_the_busier_worker)
    run(*PREDICT, "remote.csv", "--scheduler", client.scheduler.address)
    assert victims
    assert Path("remote.csv").read_bytes() == Path("local.csv").read_bytes()


def test_several_labels_come_back_as_lists(client):
    model = NCDClassifier(3).fit(TEXTS[:40], [list({*LABELS[n : n + 2]}) for n in range(40)])
    save(model, "model")
    local = run(*PREDICT, "-")
    assert run(*PREDICT, "-", "--scheduler", client.scheduler.address) == local
    parts = dd.from_pandas(pd.DataFrame({"text": QUERIES}), npartitions=3)
    result = cluster.predict_dataframe(model, parts).compute()
    assert result["prediction"].tolist() == model.predict(QUERIES)


def test_the_workers_read_the_shards_of_a_filter(client, monkeypatch):
    Path("shards").mkdir()
    for number in range(5):
        lines = [json.dumps({"id": number, "text": text}) for text in QUERIES[number::5]]
        Path(f"shards/{number}.jsonl").write_text("\n".join([*lines, "{bad"]))
    line = "filter", "shards", "--model", "model", "--class", LABELS[0]
    remote = "--scheduler", client.scheduler.address
    like = "filter", "shards", "--like", "in.csv", "-n", 5, "--skip-bad-rows"
    assert run(*like, *remote) == run(*like)
    local = run(*line, "--skip-bad-rows")
    monkeypatch.setattr(Reader, "batches", None)
    assert run(*line, "--skip-bad-rows", *remote) == local
    assert "0.jsonl, line 13" in refusal(*line, *remote)


class Fatal(Witness):
    """A compressor that ends the worker, as Dask's supervisor does at the memory limit."""

    def __setstate__(self, state):
        os._exit(1)


def test_workers_that_pause_for_lack_of_memory_end_the_run(client, monkeypatch):
    def set_pause_fraction(fraction, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = fraction

    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.05)
    client.wait_for_workers(2)
    client.run(set_pause_fraction, 1e-9)
    try:
        message = refusal(*PREDICT, "out.csv", "--scheduler", client.scheduler.address)
    finally:
        client.run(set_pause_fraction, 0.8)
    assert "paused, with a limit of" in message
    assert "--memory-limit" in message


def test_workers_that_keep_dying_end_the_run(client):
    def allow_failures(count, dask_scheduler):
        dask_scheduler.allowed_failures = count

    client.run_on_scheduler(allow_failures, 0)
    predictor = Predictor(NCDClassifier(1, compressor=Fatal("")).fit(["a", "b"], [0, 1]))
    try:
        with (
            cluster.connect(client.scheduler.address) as (runner, _),
            pytest.raises(MemoryError, match=r"died several times.*--memory-limit"),
        ):
            list(runner(predictor, [["a"]]))
    finally:
        client.run_on_scheduler(allow_failures, 3)


def test_no_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler" in refusal(*PREDICT, "out.csv", "--scheduler", address)
