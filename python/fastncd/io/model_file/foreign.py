"""scikit-learn's and LightGBM's estimators, through skops.

skops runs no code from a file, but it trusts hundreds of types and bounds no sizes. So each file is
checked here first, and may hold only the parts of a baseline and a few common steps.
"""

import copy
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastncd._base.atomic import PathLike
from fastncd._base.extras import require
from fastncd.io.model_file.archive import ArchiveReader, RefusedModel, open_stored, read_member

# Files that store no answers are known to keep their predictions up to this scikit-learn.
_NEWEST_TESTED = [1, 10]
_PLAIN_NODES = {
    *("DefaultDictNode", "DictNode", "DTypeNode", "JsonNode", "ListNode", "NdArrayNode"),
    *("SetNode", "SparseMatrixNode", "TupleNode", "TypeNode"),
}
_SCIKIT_LEARN = {
    *("GaussianNB", "HashingVectorizer", "KNeighborsClassifier", "KNeighborsRegressor"),
    *("LabelBinarizer", "LabelEncoder", "LogisticRegression", "MultinomialNB", "TfidfTransformer"),
    *("CountVectorizer", "LinearRegression", "LinearSVC", "MaxAbsScaler", "MinMaxScaler"),
    *("OneHotEncoder", "Ridge", "SimpleImputer", "StandardScaler", "TfidfVectorizer"),
}
# What a saved baseline holds beside the types that skops trusts by itself.
_TRUSTED = [
    *(
        f"fastncd.baselines.features.{name}"
        for name in ("HashedTerms", "Strings", "Terms", "WordsAndCharacters", "WordVectors")
    ),
    *(
        f"fastncd.baselines.models.{name}"
        for name in ("CosineNeighbors", "CountBayes", "GaussianBayes", "LinearSVM", "OneVsRest")
    ),
    "fastncd.baselines.trees.BoostedTrees",
    "fastncd.io.model_file.upgrades.OneVsRestLogistic",
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "numpy.dtype",
    "scipy.sparse._csr.csr_matrix",
]


class ChangedAnswers(ValueError):
    """A loaded estimator does not answer as it did when it was saved."""


def skops() -> Any:
    """The skops module, or an error that says how to install it."""
    return require("skops.io", "skops", "Saving or loading a baseline")


def dumps(estimator: Any) -> bytes:
    """The estimator as a skops file that `loads` will accept."""
    from fastncd.baselines.features import WordVectors

    cls = type(estimator)
    if not _is_allowed(cls.__module__, cls.__name__):
        hint = "; save its best_estimator_" if hasattr(estimator, "best_estimator_") else ""
        raise ValueError(f"{cls.__name__} cannot be saved: a model file may not hold one{hint}")
    if isinstance(estimator, WordVectors):
        # The folders above the file would tell others about this machine and its user.
        estimator = copy.copy(estimator).set_params(path=Path(estimator.path).name)
    if "_metadata_request" in vars(estimator):
        estimator = copy.copy(estimator)
        del estimator._metadata_request
    data = _uncompressed(skops().dumps(estimator))
    try:
        _check(data)
    except ValueError as error:
        raise ValueError(f"{type(estimator).__name__} cannot be saved: {error}") from None
    return data


def loads(data: bytes, archive: ArchiveReader) -> Any:
    """The estimator in an untrusted skops file, which is a member of `archive`."""
    saved_under = _check(data)
    archive.sklearn_version = archive.sklearn_version or saved_under
    from sklearn.exceptions import InconsistentVersionWarning

    from fastncd.io.model_file.upgrades import complete, parts

    with warnings.catch_warnings():
        # `version_checked` says whether the difference matters.
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        estimator = skops().loads(data, trusted=_TRUSTED)
    for part in list(parts(estimator)):
        complete(part)
    return estimator


@contextmanager
def version_checked(archive: ArchiveReader, path: PathLike) -> Iterator[None]:
    """Around the loading of a model: say so if another release of scikit-learn saved it."""
    failure = None
    try:
        yield
    except (AttributeError, ChangedAnswers, ImportError, KeyError, TypeError) as error:
        if archive.sklearn_version is None or isinstance(error, ModuleNotFoundError):
            raise
        failure = error
    if archive.sklearn_version is None:
        return

    from sklearn import __version__ as installed

    saved = f"{archive.sklearn_version!s:.20}"
    mismatch = f"{path} was saved under scikit-learn {saved}, and this is {installed}"
    if failure and saved == installed:
        raise failure
    if failure:
        raise RefusedModel(
            f"{mismatch}, which cannot run it ({failure!s:.200}). Install that version, or fit the "
            "model again"
        ) from failure
    older, newer = sorted(map(release, (saved, installed)))
    if archive.manifest["version"] < 3 and newer > max(older, _NEWEST_TESTED):
        message = f"{mismatch}. The file is too old to hold answers that would show a change"
        warnings.warn(f"{message}, so check its predictions and save it again", stacklevel=5)


def release(version: object) -> list[int]:
    """The first two numbers of a version."""
    return [int(number) for number in re.findall(r"\d{1,9}", str(version))[:2]]


def _uncompressed(data: bytes) -> bytes:
    """The same ZIP file with nothing compressed, not even the sparse matrices inside it."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            member = source.read(name)
            target.writestr(name, _uncompressed(member) if name.endswith(".npz") else member)
    return result.getvalue()


def _check(data: bytes) -> str | None:
    """Refuse a skops file that is not safe to load. Returns the scikit-learn that saved it."""
    archive = open_stored(io.BytesIO(data), len(data))
    sizes: dict[int, int] = {}
    owners: dict[str, int] = {}
    versions: list[str] = []

    def walk(node: Any) -> int:
        """Check a part of the schema, and return the number of values in it."""
        if not isinstance(node, dict):
            return 1 + sum(map(walk, node)) if isinstance(node, list) else 1
        size = 1 + sum(map(walk, node.values()))
        if "__loader__" not in node:
            _check_input(node.get("input"))
            if "_sklearn_version" in node:
                versions.append(json.loads(node["_sklearn_version"]["content"]))
            return size
        _check_type(node)
        # skops writes a shared object out in full each time, so a short reference to a large
        # object, or a second owner of a member, serves only to multiply the work of loading.
        identity = node["__id__"]
        if not identity or sizes.setdefault(identity, size) != size:
            raise ValueError("two different objects have one identity")
        if (file := node.get("file")) is not None:
            if file not in owners:
                _check_member(archive.read(file))
            if owners.setdefault(file, identity) != identity:
                raise ValueError(f"{file} is used twice")
        return size

    walk(json.loads(read_member(archive, "schema.json")))
    return next(iter(versions), None)


def _is_allowed(module: str, name: str) -> bool:
    return f"{module}.{name}" in _TRUSTED or (
        module.startswith("sklearn.") and name in _SCIKIT_LEARN
    )


def _check_type(node: dict[str, Any]) -> None:
    loader, module, name = node["__loader__"], node["__module__"], node["__class__"]
    if loader not in _PLAIN_NODES and not (loader == "ObjectNode" and _is_allowed(module, name)):
        raise ValueError(f"it holds a {module}.{name}, which a model file may not hold")


def _check_input(setting: Any) -> None:
    """Refuse a vectorizer, at any depth, whose ``input`` would make it open files."""
    if isinstance(setting, dict) and setting.get("__loader__") == "JsonNode":
        value = json.loads(setting["content"])
        if isinstance(value, str) and value != "content":
            raise ValueError("it would take texts for the names of files")


def _check_member(member: bytes) -> None:
    if member.startswith(b"PK"):
        open_stored(io.BytesIO(member), len(member))
        from scipy import sparse

        # SciPy's compiled code follows a sparse matrix's indices without checking their bounds.
        matrix = sparse.load_npz(io.BytesIO(member))
        matrix.check_format(full_check=True)
        # SciPy skips this check for a matrix that claims to be empty.
        if matrix.format != "csr" or (matrix.indptr[:-1] > matrix.indptr[1:]).any():
            raise ValueError("a sparse matrix's rows are out of order")
