"""Groups without labels, and the order in which to label."""

import random

import numpy as np
import pytest
from running import TRAIN, read_csv, refusal, run, write_csv
from scipy.sparse import csr_array
from sklearn.metrics import normalized_mutual_info_score as nmi

from fastncd import group, load
from fastncd.grouping.coverage import cover_order
from fastncd.sample import load_sample

TEXTS = load_sample()[0]
TEMPLATES = {
    "disk {} on host alpha is over ninety percent full": 200,
    "user {} failed to log in: the password has expired": 120,
    "GET /api/orders/{} returned status 500": 60,
    "backup {} finished without warnings": 30,
}
KINDS = np.repeat(range(len(TEMPLATES)), list(TEMPLATES.values())).tolist()
LOGS = [line.format(n * 7919 % 10_007) for line, count in TEMPLATES.items() for n in range(count)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_kinds_of_log_line_become_groups_from_the_largest():
    found = group(LOGS, 4)
    assert found.groups.tolist() == KINDS
    assert [texts[0].split()[0] for texts in found.typical] == ["disk", "user", "GET", "backup"]
    assert "200" in str(found)


def test_a_large_collection_is_grouped_by_its_nearest_landmarks(monkeypatch):
    monkeypatch.setattr("fastncd.grouping._LANDMARKS", 200)
    found = group(LOGS, 4)
    assert found.groups.tolist() == KINDS
    assert sorted(found.label_order) == list(range(len(LOGS)))


def test_a_chosen_number_of_groups_mixes_no_kinds():
    groups = group(LOGS).groups
    assert len(set(zip(groups, KINDS, strict=True))) == len(set(groups))


def test_neither_the_order_of_the_rows_nor_the_threads_matter():
    texts = [*TEXTS, *LOGS, *(text.upper() for text in TEXTS[:9])]
    order = random.Random(0).sample(range(len(texts)), len(texts))
    one, other = group(texts, n_jobs=1), group([texts[row] for row in order], n_jobs=2)
    assert np.array_equal(one.groups[order], other.groups)
    assert np.array_equal(one.label_order[order], other.label_order)
    assert one.typical == other.typical


def test_copies_share_a_group_and_rank_last():
    found = group([*TEXTS, *TEXTS[:20]], 5)
    assert np.array_equal(found.groups[:20], found.groups[-20:])
    assert sorted(found.label_order[: len(TEXTS)]) == list(range(len(TEXTS)))


@pytest.mark.parametrize("count", [2, 3, 5, 30])
def test_few_texts_make_any_number_of_groups(count):
    texts = ["", b"\xff\0", *LOGS][:count]
    for n_groups in 1, 2, count:
        assert set(group(texts, n_groups).groups) == set(range(n_groups))
    assert sorted(group(texts).label_order) == list(range(count))


def test_the_cover_order_is_the_plain_greedy_one():
    draw = np.random.default_rng(0)
    matrix = np.maximum(draw.random((60, 60)) < 0.1, np.eye(60))
    copies, sizes = draw.integers(1, 4, 60), draw.uniform(100, 900, 60)
    worth, expected = copies.astype(float), []
    while left := sorted(set(range(60)) - set(expected)):
        expected.append(max(left, key=lambda text: matrix[text] @ worth * sizes[text] ** 0.5))
        worth[matrix[expected[-1]] > 0] *= 0.05
    assert cover_order(csr_array(matrix), copies, sizes) == expected


def test_real_intents(corpus):
    texts, labels = (np.array(it, object)[::4] for it in corpus("banking77", "train"))
    found = group(texts, 77)
    assert nmi(labels, found.groups) > 0.6
    assert np.bincount(found.groups).max() < 0.1 * len(texts)
    at_random = np.random.default_rng(0).choice(labels, 77)
    assert len(set(labels[found.label_order < 77])) > len(set(at_random))


def test_the_command_writes_every_row_in_order():
    write_csv("in.csv", [("id", "text"), (0, ""), *enumerate(LOGS)])
    summary = run("group", "in.csv", "-o", "out.csv", "--groups", 4).out
    empty, *rows = read_csv("out.csv")
    assert empty == {"row": "1", "group": "", "label_order": "", "text": ""}
    assert [(int(row["group"]) - 1, row["text"]) for row in rows] == list(
        zip(KINDS, LOGS, strict=True)
    )
    assert [int(row["label_order"]) - 1 for row in rows] == group(LOGS, 4).label_order.tolist()
    assert "chosen" not in summary
    assert "1   200  disk" in summary
    assert "chosen from the data" in run("group", "in.csv").err


def test_from_no_labels_to_a_model():
    write_csv("in.csv", zip(["text", *LOGS]))
    run("group", "in.csv", "-o", "out.csv")
    rows = [[*row.values()] for row in read_csv("out.csv")]
    labelled = [
        [*row, f"kind {kind}" if int(row[2]) <= 40 else ""]
        for row, kind in zip(rows, KINDS, strict=True)
    ]
    write_csv("out.csv", [["row", "group", "label_order", "text", "label"], *labelled])
    assert "--skip-unlabelled" in refusal("fit", "out.csv", "-o", "model.ncd")
    run("fit", "out.csv", "-o", "model.ncd", "--skip-unlabelled")
    assert load("model.ncd").predict(LOGS).tolist() == [f"kind {kind}" for kind in KINDS]


def test_a_folders_files_keep_their_names(tmp_path):
    (tmp_path / "files").mkdir()
    for name, data in {"a.txt": b"some text", "b.bin": bytes(range(256))}.items():
        (tmp_path / "files" / name).write_bytes(data)
    run("group", "files", "-o", "out.csv")
    assert [row["name"] for row in read_csv("out.csv")] == ["a.txt", "b.bin"]


def test_mistakes_are_named(monkeypatch):
    assert "--groups must be at most 240" in refusal("group", TRAIN, "--groups", 241)
    assert "one of auto" in refusal("group", TRAIN, "--compressor", "bz2")
    assert "2 different texts" in refusal("group", write_csv("in.csv", zip(["text", "a", "A"])))
    monkeypatch.setattr("fastncd.grouping.MAX_TEXTS", 100)
    assert "over 100 rows" in refusal("group", TRAIN)
    with pytest.raises(ValueError, match="up to 100 texts"):
        group(TEXTS)
