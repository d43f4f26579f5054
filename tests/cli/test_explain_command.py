import gzip
import io

import pytest

from fastncd.cli import main

QUERY = "Will interest rates fall?"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds model.ncd; gives (status, output and errors)."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as exit:
            main(arguments)
        return exit.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    rows = "label,text\nsport,a late goal\n,\nmoney,the bank raised interest rates\n"
    (tmp_path / "train.csv").write_text(rows)
    assert run("fit", "train.csv", "-o", "model.ncd", "-k", "2")[0] == 0
    return run


def test_neighbours_go_by_their_row_in_the_file(run):
    status, shown = run("explain", "model.ncd", QUERY)
    assert status == 0
    assert "1. money (row 3," in shown
    assert "the bank[ ra]ised[ interest rates]" in shown
    assert run("explain", "model.ncd", "-", stdin=f"\ufeff{QUERY}\r\n".encode()) == (0, shown)


def test_the_detail_view_ends_in_the_gzip_length(run):
    _, shown = run("explain", "model.ncd", QUERY, "--detail", "--top", "1")
    size = len(gzip.compress(f"{QUERY} the bank raised interest rates".encode()))
    assert shown.endswith(f"= {8 * size} bits = {size} bytes, the pair's gzip length.\n")
    assert "(37, 15)" in shown
    assert "2. sport" not in shown


def test_a_page_for_a_class_model(run, tmp_path):
    run("fit", "train.csv", "-o", "ppm.ncd", "--method", "ppm", "--clean", "lowercase")
    assert run("explain", "ppm.ncd", QUERY, "--html", "why.html")[0] == 0
    assert '<mark class="for">interest' in (tmp_path / "why.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.ncd", QUERY, "--html", "model.ncd"], "refusing to write"),
        (["model.ncd", "-"], "not UTF-8"),
        (["missing.ncd", QUERY], "missing.ncd"),
    ],
)
def test_a_failure_is_one_line(run, arguments, message):
    status, shown = run("explain", *arguments, stdin=b"caf\xe9")
    assert (status, shown.count("\n")) == (1, 1)
    assert message in shown
