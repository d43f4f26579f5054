"""Coverage-guided fuzzing of the model loader.

    pip install atheris
    python fuzz/model_loader.py -max_total_time=1200 -timeout=20 -rss_limit_mb=2048

Random bytes would stop at the first checksum. So an input is a list of edits to a real model,
which is then packed again with the right checksums: edits to values in its manifest, to the bytes
of a member, or to either inside a baseline's skops file. A last kind of edit damages the
container itself.

The loader must raise ValueError or return a model. One of our own that loads must also give
finite probabilities, or raise ValueError.
Nothing may panic, crash, hang or fill memory.
"""

import copy
import io
import json
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fastncd", "skops"], enable_loader_override=False):
    import numpy as np
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_union

    from fastncd import NCDTransformer, load, save
    from fastncd.methods import make_method

    TEXTS = ["red red wine", "white wine", "green grass", "tall grass", "a café", "tea at a café"]
    LABELS = ["drink", "drink", "plant", "plant", "place", "place"]
    CLEAN = {"lowercase": True, "misspellings": {"teh": "the"}}
    MODELS = [
        make_method("ncd", class_weight={"drink": 2.0}),
        make_method("lz77", n_neighbors=2, search="index", clean=CLEAN),
        NCDTransformer(2, separator=b"\0"),
        *map(make_method, ("ppm", "class-gzip", "class-zstd", "mixture")),
        *map(make_method, ("tfidf-svm", "counts-knn", "char-logistic")),
        OneVsRestClassifier(make_method("ncd")),
        CalibratedClassifierCV(make_method("ncd", n_neighbors=1), cv=2),
        make_union(NCDTransformer(1), NCDTransformer(2)),
    ]
    for model in MODELS:
        model.fit(TEXTS, LABELS)
    # Weights and repeated texts fill the parts of a file that are otherwise absent or empty.
    MODELS += [
        make_method(name, **options).fit(TEXTS * 2, LABELS * 2, sample_weight=np.arange(12))
        for name, options in [("ncd", {}), ("ppm", {}), ("mixture", {"compact": True})]
    ]
    TAGS = [[label, "wet"][: 1 + row % 2] for row, label in enumerate(LABELS)]
    MODELS += [make_method(name).fit(TEXTS, TAGS) for name in ("mixture", "lz77", "tfidf-svm")]
    # With many classes, a mixture's table has sparse records.
    WORDS = [f"{text} {number}x" for number in range(10) for text in TEXTS]
    MODELS.append(make_method("mixture").fit(WORDS * 2, [*range(len(WORDS))] * 2))
    FOLDER = tempfile.TemporaryDirectory()
    PATH = Path(FOLDER.name, "model")
    SEEDS = []
    for seed in MODELS:
        save(seed, PATH, training_rows=range(2, 8))
        SEEDS.append(PATH.read_bytes())
        load(PATH)

ODD_VALUES = [
    *(None, True, False, "", [], {}, [[]], "\ud800", "x" * 70_000, float("nan"), float("inf")),
    *(0, 1, -1, 2, 3, 22, 255, 2**16, 2**31, 2**32, 2**63, -(2**63), 2**64, 10**400, 0.5, 1e308),
    *("auto", "gzip", "zstd", "lz77", "bz2", "lzma", "lz4", "ppm", "index", "symmetric", "random"),
    *("|b1", "|u1", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8", "|O", "<U9", "data/1"),
]


def slots(tree):
    """Every (container, key) in a JSON tree."""
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    for key in keys:
        yield tree, key
        yield from slots(tree[key])


def edit_json(data, choose):
    tree = json.loads(data)
    places = list(slots(tree))
    container, key = choose.PickValueInList(places)
    kind = choose.ConsumeIntInRange(0, 5)
    if kind == 0:
        del container[key]
    elif kind == 1:
        other, other_key = choose.PickValueInList(places)
        container[key] = copy.deepcopy(other[other_key])
    elif kind == 2:
        container[key] = choose.ConsumeUnicode(12)
    elif kind == 3:
        container[key] = choose.ConsumeInt(choose.ConsumeIntInRange(1, 8))
    else:
        container[key] = choose.PickValueInList(ODD_VALUES)
    return json.dumps(tree).encode()


def edit_bytes(data, choose):
    start = choose.ConsumeIntInRange(0, len(data))
    new = choose.ConsumeBytes(choose.ConsumeIntInRange(0, 16))
    dropped = len(new) if choose.ConsumeBool() else choose.ConsumeIntInRange(0, 16)
    return data[:start] + new + data[start + dropped :]


def edit_archive(data, choose):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifests = [name for name in members if name.endswith(".json")]
    name = choose.PickValueInList(manifests if manifests and choose.ConsumeBool() else [*members])
    if name in manifests:
        members[name] = edit_json(members[name], choose)
    elif members[name].startswith(b"PK\x03\x04"):
        members[name] = edit_archive(members[name], choose)
    else:
        members[name] = edit_bytes(members[name], choose)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return packed.getvalue()


def try_one(edits):
    choose = atheris.FuzzedDataProvider(edits)
    data = choose.PickValueInList(SEEDS)
    # scikit-learn does not check an estimator's state, so its estimators may raise anything.
    allowed = Exception if b'"scikit-learn"' in data else ValueError
    for _ in range(choose.ConsumeIntInRange(1, 4)):
        data = edit_archive(data, choose)
    if choose.ConsumeIntInRange(0, 7) == 7:
        data = edit_bytes(data, choose)
    PATH.write_bytes(data)
    try:
        model = load(PATH)
    except ValueError as error:
        if "internal error" in str(error):  # The loader has reported a panic as damage.
            raise
        return
    try:
        if hasattr(model, "predict_proba"):
            assert np.isfinite(model.predict_proba([*TEXTS[:2], "red tea", ""])).all()
            model.predict(TEXTS[:2])
        else:
            model.transform(TEXTS[:2])
    except allowed as error:
        if "internal error" in str(error):
            raise


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    atheris.Setup([*sys.argv, "-max_len=128", "-len_control=0"], try_one)
    atheris.Fuzz()
