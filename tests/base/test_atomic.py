import errno
import os
import subprocess
import sys

import pytest

from fastncd._base.atomic import atomic_path, check_output
from fastncd.batch.checkpoint import checkpoint

DIES_WHILE_WRITING = """
import os, sys
from fastncd._base.atomic import atomic_path
with atomic_path(sys.argv[1]) as path:
    path.write_text("half")
    os._exit(9)
"""


def test_the_next_write_deletes_what_a_killed_one_left(tmp_path):
    target = tmp_path / "model[1].ncd"
    subprocess.run([sys.executable, "-c", DIES_WHILE_WRITING, target], check=False)
    assert list(tmp_path.glob(".*.tmp"))
    with atomic_path(target) as path:
        path.write_text("whole")
    assert list(tmp_path.iterdir()) == [target]


def test_a_write_leaves_one_that_is_under_way_alone(tmp_path):
    target = tmp_path / "out"
    with atomic_path(target) as slow:
        slow.write_text("slow")
        with atomic_path(target) as quick:
            quick.write_text("quick")
        assert target.read_text() == "quick"
    assert target.read_text() == "slow"
    assert list(tmp_path.iterdir()) == [target]


def test_writing_where_modes_cannot_be_set(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    target = tmp_path / "out"
    target.write_text("old")
    for name in ("chmod", "fchmod"):
        monkeypatch.setattr(os, name, refuse, raising=False)
    with atomic_path(target) as path:
        path.write_text("new")
    assert target.read_text() == "new"
    with checkpoint(target, "job") as partial:
        for _ in range(2):
            partial.append(b"row", {}, last=True)
        partial.finish(lambda rows: rows)
    assert target.read_text() == "rowrow"


def test_a_drive_whose_inodes_are_all_zero_tells_files_apart_by_path(tmp_path, monkeypatch):
    source, other, real = tmp_path / "in.csv", tmp_path / "out.csv", os.stat
    source.touch()
    other.touch()

    def stat(*arguments, **options):
        mode, _, *rest = real(*arguments, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(os, "stat", stat)
    check_output(other, source)
    for clash in source, tmp_path:
        with pytest.raises(ValueError, match="over or into the input"):
            check_output(source, clash)
