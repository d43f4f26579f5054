import errno
import gc
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from running import TRAIN, attempt, many_rows, refusal, run

from fastncd import NCDClassifier, save
from fastncd.batch import checkpoint, pacing
from fastncd.batch.predictor import Predictor
from fastncd.io.tables import Batch
from fastncd.sample import load_sample

TEXTS, LABELS, *_ = load_sample()

# The real command, except that it says so and waits when it comes to its sixth batch.
STALLING = """
import sys, time
from fastncd.batch import checkpoint
from fastncd.batch.predictor import Predictor
from fastncd.cli import main
checkpoint._SAVE_EVERY, predict, calls = 0, Predictor.__call__, []
def stall(self, texts):
    calls.append(1)
    if len(calls) == 6:
        print("stalled", flush=True)
        time.sleep(120)
    return predict(self, texts)
Predictor.__call__ = stall
main(sys.argv[1:])
"""
PREDICT = ("predict", "model", "in.csv", "--neighbors", "--keep", "id", "-o")


@pytest.fixture(autouse=True)
def _job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoint, "_SAVE_EVERY", 0)
    monkeypatch.setattr("fastncd.io.tables.writers._ROW_GROUP", 300)
    save(NCDClassifier(3).fit(TEXTS[:12], LABELS[:12]), "model")
    many_rows("in.csv", 1000)


def broken_run(*arguments, error=KeyboardInterrupt):
    """Run a command that fails at its fourth batch."""
    predict, calls = Predictor.__call__, []

    def fail(self, texts):
        calls.append(1)
        if len(calls) == 4:
            raise error
        return predict(self, texts)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Predictor, "__call__", fail)
        result = attempt(*arguments)
    assert result.status != 0
    return result


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl.gz", "out.parquet"])
def test_a_resumed_run_ends_with_the_same_bytes(monkeypatch, name):
    whole = run(*PREDICT, name)
    expected = Path(name).read_bytes()
    Path(name).write_text("earlier")
    assert "same command again" in broken_run(*PREDICT, name).err
    assert Path(name).read_text() == "earlier"
    # A crash may also leave half a batch after the last checkpoint.
    with open(f".{name}.partial/rows", "ab") as file:
        file.write(b"half a ba")

    monkeypatch.setattr(Predictor, "max_rows", 37)
    resumed = run(*PREDICT, name, "-j", 1)
    assert "Resuming after row" in resumed.err
    assert (Path(name).read_bytes(), resumed.out) == (expected, whole.out)
    assert sorted(os.listdir()) == ["in.csv", "model", name]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_signal_and_a_second_run(stop):
    run(*PREDICT, "whole.csv")
    command = [sys.executable, "-c", STALLING, *PREDICT, "out.csv"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell's background job would hand down an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as first:
        try:
            assert first.stdout.readline() == b"stalled\n"
            assert "another run is writing" in refusal(*PREDICT, "out.csv")
        finally:
            first.send_signal(getattr(signal, stop))
        assert b"Traceback" not in first.stderr.read()
    assert first.returncode in (-9, 130)
    assert not os.path.exists("out.csv")
    assert "Resuming" in run(*PREDICT, "out.csv").err
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_a_write_that_fails_midway_is_carried_on():
    resource = pytest.importorskip("resource")
    run(*PREDICT, "whole.csv")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        result = attempt(*PREDICT, "out.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.strerror(errno.EFBIG) in result.err
    assert not os.path.exists("out.csv")
    assert "Resuming" in run(*PREDICT, "out.csv").err
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()


def edit(path, old, new):
    """Change a file and leave its size and time as they were."""
    before = os.stat(path)
    Path(path).write_bytes(Path(path).read_bytes().replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        (lambda: save(NCDClassifier(3).fit(TEXTS[1:13], LABELS[1:13]), "model"), ()),
        (lambda: edit("in.csv", b"\n1,", b"\n9,"), ()),
        (lambda: edit(".out.csv.partial/rows", b"\n2,", b"\n9,"), ()),
        (lambda: Path(".out.csv.partial/state.json").write_text("[1"), ()),
        (lambda: None, ("--keep", "label")),
        (lambda: None, ("--text-column", "id")),
        (lambda: None, ("--search", "index")),
    ],
)
def test_a_change_starts_afresh(change, flags):
    broken_run(*PREDICT, "out.csv")
    change()
    assert "Resuming" not in run(*PREDICT, "out.csv", *flags).err
    run(*PREDICT, "whole.csv", *flags)
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.parametrize("method", ["lz77", "counts-logistic"])
def test_classify_resumes_only_the_same_fit(method):
    classify = ("classify", TRAIN, "in.csv", "-o", "out.csv", "--method", method)
    broken_run(*classify, "--clean", "lowercase")
    assert "Resuming" in run(*classify, "--clean", "lowercase").err
    broken_run(*classify, "--clean", "lowercase")
    assert "Resuming" not in run(*classify, "--clean", "numbers").err


def test_a_bad_last_row_is_found_before_any_is_predicted():
    with open("in.csv", "a") as file:
        file.write('1,a,"unclosed\n')
    result = attempt("predict", "model", "in.csv")
    assert (result.status, result.out) == (1, "")
    assert "quote opens" in refusal(*PREDICT, "out.csv")
    assert sorted(os.listdir()) == ["in.csv", "model"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_private_output_stays_private():
    Path("out.csv").touch(0o600)
    run(*PREDICT, "out.csv")
    assert os.stat("out.csv").st_mode & 0o777 == 0o600


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(Predictor, "max_rows", 50)
    many_rows("in.csv", 5000)
    predict, objects = Predictor.__call__, []

    def count_objects(self, texts):
        objects.append(sys.getallocatedblocks())
        gc.collect(1)
        return predict(self, texts)

    monkeypatch.setattr(Predictor, "__call__", count_objects)
    run(*PREDICT, "out.csv")
    assert min(objects[-10:]) - min(objects[10:20]) < 2000  # far below one a row


@pytest.mark.parametrize(("a_text", "a_byte"), [(0.5, 0), (0, 1e-5), (1e-6, 1e-8)])
def test_no_batch_takes_long_whatever_the_order_of_lengths(a_text, a_byte):
    sizes = [100_000] * 20 + [0] * 3000 + [10] * 3000 + [100_000] * 50
    whole = Batch.of(["x" * size for size in sizes])
    pacer, seen = pacing.Pacer(1000), []
    for batch in pacer.batches(whole[start : start + 1001] for start in range(0, len(whole), 1001)):
        seconds = sum(a_text + a_byte * len(text) for text in batch.texts if text)
        pacer.observe(batch, seconds)
        assert seconds < 5
        assert len(batch) <= 1000
        seen += batch.rows
    assert seen == list(whole.rows)
