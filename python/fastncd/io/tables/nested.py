"""Paths into nested records, such as ``data.text``."""

from collections.abc import Iterator, Sequence
from typing import Any

# How Prodigy, Label Studio and Argilla mark an annotation that a person turned down.
_REJECTED = (("answer", "reject"), ("was_cancelled", True), ("status", "discarded"))
_DEEPEST = 8


def follow(value: Any, path: Sequence[str], as_label: bool = False) -> Any:
    """What a path leads to, or None. In a list, a number picks an item and a key goes into each.

    >>> task = [{"tags": ["a", "b"]}, {"tags": ["c"]}]
    >>> follow(task, ["tags"]), follow(task, ["1", "tags"]), follow(task, ["0", "other"])
    (['a', 'b', 'c'], ['c'], None)
    """
    if not path:
        return value
    if isinstance(value, dict):
        rejected = as_label and any(value.get(key) == mark for key, mark in _REJECTED)
        return None if rejected else follow(value.get(path[0]), path[1:], as_label)
    if not isinstance(value, list):
        return None
    if path[0].isdecimal():
        return follow(next(iter(value[int(path[0]) :]), None), path[1:], as_label)
    found = (follow(item, path, as_label) for item in value if isinstance(item, dict))
    items = [item for part in found for item in (part if isinstance(part, list) else [part])]
    return [item for item in items if item is not None] or None


def paths_in(value: Any, path: str, depth: int = 0) -> Iterator[str]:
    """The paths to the strings in a value that `path` leads to, and to any object of numbers."""
    if isinstance(value, list) and depth < _DEEPEST:
        for item in value[:10]:
            yield from paths_in(item, path, depth + 1)
    elif isinstance(value, dict) and not {*map(type, value.values())} <= {int, float, bool}:
        for key, item in value.items() if depth < _DEEPEST else ():
            yield from paths_in(item, f"{path}.{key}", depth + 1)
    elif isinstance(value, str | dict) or depth == 0:
        yield path
