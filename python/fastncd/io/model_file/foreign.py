"""scikit-learn's and LightGBM's estimators, through skops.

skops runs no code from a file, but it trusts hundreds of types and bounds no sizes. A file
passes here first, and may hold only what a baseline does.
"""

import io
import json
import zipfile
from typing import Any

from fastncd._base.extras import require
from fastncd.io.model_file.archive import open_stored, read_member

_PLAIN_NODES = {
    *("DefaultDictNode", "DictNode", "DTypeNode", "JsonNode", "ListNode", "NdArrayNode"),
    *("SetNode", "SparseMatrixNode", "TupleNode", "TypeNode"),
}
_SCIKIT_LEARN = {
    *("GaussianNB", "HashingVectorizer", "KNeighborsClassifier", "KNeighborsRegressor"),
    *("LabelBinarizer", "LabelEncoder", "LogisticRegression", "MultinomialNB", "TfidfTransformer"),
}


def skops() -> Any:
    """The skops module, or an error that says how to install it."""
    return require("skops.io", "skops", "Saving or loading a baseline")


def _trusted() -> list[str]:
    from fastncd.baselines import TRUSTED_TYPES

    return list(TRUSTED_TYPES)


def dumps(estimator: Any) -> bytes:
    """The estimator as a skops file that `loads` will accept."""
    data = _uncompressed(skops().dumps(estimator))
    try:
        _check(data)
    except ValueError as error:
        raise ValueError(f"{type(estimator).__name__} cannot be saved: {error}") from None
    return data


def loads(data: bytes) -> Any:
    """The estimator in an untrusted skops file."""
    _check(data)
    estimator = skops().loads(data, trusted=_trusted())
    if getattr(estimator, "input", "content") != "content":
        raise ValueError("it would take texts for the names of files")
    return estimator


def _uncompressed(data: bytes) -> bytes:
    """The same ZIP file with nothing compressed, not even the sparse matrices inside it."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            member = source.read(name)
            target.writestr(name, _uncompressed(member) if name.endswith(".npz") else member)
    return result.getvalue()


def _check(data: bytes) -> None:
    archive = open_stored(io.BytesIO(data), len(data))
    trusted = _trusted()
    sizes: dict[int, int] = {}
    owners: dict[str, int] = {}

    def walk(node: Any) -> int:
        """Check a part of the schema, and return the number of values in it."""
        if not isinstance(node, dict):
            return 1 + sum(map(walk, node)) if isinstance(node, list) else 1
        size = 1 + sum(map(walk, node.values()))
        if "__loader__" not in node:
            return size
        _check_type(node, trusted)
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


def _check_type(node: dict[str, Any], trusted: list[str]) -> None:
    loader, module, name = node["__loader__"], node["__module__"], node["__class__"]
    known = f"{module}.{name}" in trusted or (
        module.startswith("sklearn.") and name in _SCIKIT_LEARN
    )
    if loader not in _PLAIN_NODES and not (loader == "ObjectNode" and known):
        raise ValueError(f"it holds a {module}.{name}, which is no part of a baseline")


def _check_member(member: bytes) -> None:
    if member.startswith(b"PK"):
        open_stored(io.BytesIO(member), len(member))
        from scipy import sparse

        # Compiled code follows a sparse matrix's indices without looking.
        matrix = sparse.load_npz(io.BytesIO(member))
        matrix.check_format(full_check=True)
        # SciPy skips this check for a matrix that claims to be empty.
        if matrix.format != "csr" or (matrix.indptr[:-1] > matrix.indptr[1:]).any():
            raise ValueError("a sparse matrix's rows are out of order")
