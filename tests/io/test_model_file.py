import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastncd import NCDClassifier, NCDTransformer, NearestNeighbors, load, save
from fastncd.io.model_file import archive, read_model
from fastncd.methods import make_method
from fastncd.preprocessing import TextCleaner

TEXTS = ["red red wine", "white wine", "green grass", "tall grass", b"\0", ""]
LABELS = ["drink", "drink", "plant", "plant", "007", "007"]
QUERIES = ["RED wine", "some grass", "é"]
VERSION_1 = Path(__file__).with_name("models") / "version-1.ncd"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def repacked(data, change, compression=zipfile.ZIP_STORED):
    """A ZIP file with sound checksums, after `change` has edited its members and parsed JSON."""
    with zipfile.ZipFile(io.BytesIO(data)) as source:
        members = {name: source.read(name) for name in source.namelist()}
    members |= {name: json.loads(members[name]) for name in members if name.endswith(".json")}
    change(members)
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", compression) as target:
        for name, member in members.items():
            target.writestr(name, member if isinstance(member, bytes) else json.dumps(member))
    return result.getvalue()


def tampered(path, model, change):
    """Save `model`, then call ``change(its node in the manifest, members)``."""
    save(model.fit(TEXTS, LABELS), path)
    edit = lambda members: change(members["fastncd.json"]["model"], members)  # noqa: E731
    path.write_bytes(repacked(path.read_bytes(), edit))
    return path


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (NCDClassifier(), LABELS),
        (NCDClassifier(np.int64(2), class_weight={-1: 3}, separator=b"\0"), [-1, -1, 5, 5, 2, 2]),
        (NCDClassifier(4, weights="uniform", tie_break="random", random_state=None), LABELS),
        (make_pipeline(TextCleaner(stop_words={"some"}), NCDClassifier()), [True, False] * 3),
        (make_pipeline(NCDTransformer(2), KNeighborsRegressor(2, metric="precomputed")), range(6)),
        (CalibratedClassifierCV(NCDClassifier(1), cv=2), [0, 0, 1, 1, 2, 2]),
        (MultiOutputClassifier(NCDClassifier(1)), np.c_[LABELS, LABELS[::-1]]),
    ],
)
def test_a_loaded_model_is_the_saved_one(path, model, labels):
    save(model.fit(TEXTS, list(labels)), path)
    np.testing.assert_array_equal(load(path).predict(QUERIES), model.predict(QUERIES), strict=True)


@pytest.mark.filterwarnings("ignore:Label .* is present in all")
@pytest.mark.parametrize("method", ["ncd", "ppm", "mixture", "tfidf-logistic"])
def test_a_model_of_several_labels_a_text_is_saved(path, method):
    matrix = np.array([[1, 1, 0, 0, 0, 0], [1, 0, 1, 1, 0, 0], [0] * 6]).T
    model = OneVsRestClassifier(make_method(method)).fit(TEXTS, matrix)
    save(model, path)
    np.testing.assert_array_equal(load(path).predict_proba(QUERIES), model.predict_proba(QUERIES))
    assert load(path).predict(TEXTS[:4]).tolist() == matrix[:4].tolist()


@pytest.mark.parametrize("remainder", ["drop", "passthrough"])
def test_a_column_transformer_of_ours_is_saved(path, remainder):
    table = pd.DataFrame({"text": TEXTS[:4], "size": [3, 2, 2, 1]})
    columns = ColumnTransformer([("text", NCDTransformer(2), "text")], remainder=remainder)
    model = make_pipeline(columns, LogisticRegression()).fit(table, LABELS[:4])
    save(model, path)
    np.testing.assert_array_equal(load(path).predict_proba(table), model.predict_proba(table))


def test_equal_models_are_equal_files(path):
    save(NearestNeighbors(2).fit(TEXTS), path)
    first = path.read_bytes()
    save(load(path), path)
    assert path.read_bytes() == first


def test_version_1_still_loads():
    saved = read_model(VERSION_1)
    votes = saved.model[-1].vote(saved.model[:-1].transform(["WHITE wien", "green grass"]))
    assert saved.model.classes_[votes.winners].tolist() == ["drink", "plant"]
    assert saved.training_rows[votes.indices[:, 0]].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (NCDClassifier(), NotFittedError, "not fitted"),
        (NCDClassifier(1, compressor=len).fit(TEXTS, LABELS), ValueError, "Python function"),
        (FunctionTransformer(np.sqrt).fit([[1]]), ValueError, "Python function"),
        (GridSearchCV(NCDClassifier(), {}, cv=2).fit(TEXTS, LABELS), ValueError, "best_estimator_"),
    ],
)
def test_a_failed_save_keeps_the_earlier_file(path, model, error, message):
    path.write_text("earlier")
    with pytest.raises(error, match=message):
        save(model, path)
    assert (path.read_text(), os.listdir(path.parent)) == ("earlier", [path.name])


def test_every_truncation_is_refused_and_no_flipped_bit_changes_the_model(path):
    whole = VERSION_1.read_bytes()
    expected = read_model(VERSION_1).fingerprint
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match="truncated"):
            load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            outcome = read_model(path).fingerprint
        except ValueError as error:
            outcome = str(error)
        assert outcome == expected or "damaged" in outcome


def test_a_newer_file_says_so(path):
    tampered(path, NCDClassifier(), lambda _, members: members["fastncd.json"].update(version=9))
    with pytest.raises(ValueError, match="version 9, from a newer fastncd"):
        load(path)


class Trap:
    def __init__(self, folder):
        self.folder = str(folder)

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_no_code_in_a_file_is_run(path):
    sprung = path.with_name("sprung")
    path.write_bytes(pickle.dumps(Trap(sprung)))
    with pytest.raises(ValueError, match="not a fastncd model"):
        load(path)

    for payload in (Trap(sprung), FunctionTransformer(os.system)):

        def plant(node, members, payload=payload):
            members[node["steps"]["model"]["member"]] = skops.io.dumps(payload)

        with pytest.raises(ValueError, match="a model file may not hold"):
            load(tampered(path, make_method("tfidf-nb"), plant))
    assert not sprung.exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda node: node.update(type="os.system"), "no known type"),
        (lambda node: node["state"]["codes"].update(dtype="|O"), "no known type"),
        (lambda node: node["state"]["codes"].update(shape=[10**12]), "damaged"),
        (lambda node: node["state"].update(again=node["state"]["texts"]), "used twice"),
        (lambda node: node["state"]["texts"].update(member="fastncd.json"), "do not add up"),
        (lambda node: node["state"].pop("classes"), "classes"),
        (lambda node: node["parameters"].update(unheard_of=1), "unheard_of"),
    ],
)
def test_a_manifest_is_not_believed(path, change, message):
    with pytest.raises(ValueError, match=message):
        load(tampered(path, NCDClassifier(), lambda node, _: change(node)))


@pytest.mark.parametrize(
    ("model", "name"),
    [(NCDTransformer(), "n_neighbors"), *((make_method(m), "n_jobs") for m in ("mixture", "ppm"))],
)
def test_a_bad_parameter_is_found_on_loading_and_not_on_first_use(path, model, name):
    tampered(path, model, lambda node, _: node["parameters"].update({name: "many"}))
    with pytest.raises(ValueError, match=name):
        load(path)


def test_a_compressed_archive_is_not_opened(path):
    path.write_bytes(repacked(VERSION_1.read_bytes(), lambda _: None, zipfile.ZIP_DEFLATED))
    with pytest.raises(ValueError, match="compressed members"):
        load(path)


def matrix_file(column, compressed):
    matrix = sparse.csr_matrix(np.ones((1, 1)))
    matrix.indices[0] = column
    file = io.BytesIO()
    sparse.save_npz(file, matrix, compressed)
    return file.getvalue()


def empty_matrix_with_rows():
    matrix = sparse.csr_matrix((2, 2))
    matrix.indptr[1] = 10**6
    file = io.BytesIO()
    sparse.save_npz(file, matrix, compressed=False)
    return file.getvalue()


def set_matrix(members, data):
    members[next(name for name in members if name.endswith(".npz"))] = data


def add_alias(members, **differences):
    fields = members["schema.json"]["content"]["content"]
    fields["alias"] = fields["rows_"] | differences


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda members: set_matrix(members, matrix_file(0, True)), "compressed members"),
        (lambda members: set_matrix(members, matrix_file(10**9, False)), "indices|index values"),
        (lambda members: set_matrix(members, empty_matrix_with_rows()), "out of order"),
        (lambda members: add_alias(members, __id__=1), "used twice"),
        (lambda members: add_alias(members, more=[1]), "one identity"),
    ],
)
def test_a_baseline_can_hide_no_bomb(path, change, message):
    def inside(node, members):
        name = node["steps"]["model"]["member"]
        members[name] = repacked(members[name], change)

    with pytest.raises(ValueError, match=message):
        load(tampered(path, make_method("tfidf-knn"), inside))


@pytest.mark.parametrize(
    "damage", [{"codes_": np.full(6, 2**33)}, {"codes_": np.zeros(2, int)}, {"n_neighbors_": 2**62}]
)
def test_a_baselines_neighbours_are_checked(path, damage):
    model = make_method("counts-knn").fit(TEXTS, LABELS)
    vars(model[-1]).update(damage)
    save(model, path)
    with pytest.raises(ValueError, match=r"damaged.*do not match"):
        load(path)


@pytest.mark.parametrize("features", ["counts", "wordchar"])
def test_a_baseline_cannot_be_made_to_open_files(path, features):
    def read_files(node, members):
        name = node["steps"]["features"]["member"]
        vectorizer = skops.io.loads(members[name], skops.io.get_untrusted_types(data=members[name]))
        (vectorizer.parts_["word"] if features == "wordchar" else vectorizer).input = "filename"
        members[name] = skops.io.dumps(vectorizer)

    with pytest.raises(ValueError, match="names of files"):
        load(tampered(path, make_method(f"{features}-nb"), read_files))


def test_the_size_limit_holds_both_ways(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(ValueError, match="limit for a model"):
        load(VERSION_1)
    with pytest.raises(ValueError, match="limit for a model"):
        save(NCDClassifier().fit(["a" * 2000], ["a"]), path)


def test_a_model_seeded_by_a_generator_keeps_its_draws(tmp_path):
    seed = np.random.RandomState(0)
    model = NCDClassifier(2, weights="uniform", tie_break="random", random_state=seed)
    save(model.fit(["red wine", "green grass"], ["drink", "plant"]), tmp_path / "model")
    queries = [f"query {number}" for number in range(40)]
    assert load(tmp_path / "model").predict(queries).tolist() == model.predict(queries).tolist()
