"""The one place where a text becomes bytes."""

from collections.abc import Iterable, Mapping
from typing import Any

Text = str | bytes
Texts = Iterable[Text]

MAX_TEXT_BYTES = 256 * 1024 * 1024


def text_bytes(text: object, name: str = "text") -> bytes:
    """Return `text` as UTF-8, or raise an error that calls it `name`."""
    if isinstance(text, str):
        try:
            data = text.encode()
        except UnicodeEncodeError as error:
            raise ValueError(
                f"{name} has a lone surrogate at character {error.start}, which UTF-8 cannot hold"
            ) from None
    elif isinstance(text, bytes | bytearray | memoryview):
        data = bytes(text)
    else:
        shown = repr(text) if text is None or isinstance(text, float) else type(text).__name__
        raise TypeError(f"{name} must be str or bytes, not {shown}")
    if len(data) > MAX_TEXT_BYTES:
        raise ValueError(
            f"{name} has {len(data):,} bytes; the limit is {MAX_TEXT_BYTES >> 20} MiB a text"
        )
    return data


def as_bytes(texts: Texts, name: str = "texts") -> list[bytes]:
    """Return a collection of texts as UTF-8, by position.

    >>> as_bytes(["é", b"raw"])
    [b'\\xc3\\xa9', b'raw']
    >>> as_bytes(["fine", None], "queries")
    Traceback (most recent call last):
    TypeError: queries[1] must be str or bytes, not None
    """
    items = as_list(texts, name)
    try:
        data = [text if type(text) is bytes else str.encode(text) for text in items]
        if max(map(len, data), default=0) <= MAX_TEXT_BYTES:
            return data
    except (TypeError, UnicodeEncodeError):
        pass
    # Naming each position is slower, so it is done only after the fast path has failed.
    return [text_bytes(text, f"{name}[{position}]") for position, text in enumerate(items)]


def decoded(text: bytes) -> Text:
    """A text as a string if it is UTF-8, and otherwise as it is."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text


def as_list(texts: Any, name: str = "texts") -> list[Any]:
    """The items of one column, unchanged. One string, a set or a wider table is refused."""
    if isinstance(texts, list | tuple):
        return texts if isinstance(texts, list) else list(texts)
    if isinstance(texts, str | bytes | bytearray | memoryview):
        raise TypeError(f"{name} must be a collection of texts, not one text: put it in a list")
    if isinstance(texts, Mapping | set | frozenset):
        raise TypeError(f"{name} must be in a fixed order, not a {type(texts).__name__}")
    shape = getattr(texts, "shape", (0,))
    if shape[1:] == (1,):
        import numpy as np

        texts = np.asarray(texts, object)[:, 0]
    elif len(shape) != 1:
        raise ValueError(f"{name} must be one column of texts, not a table of shape {shape}")
    for method in ("to_pylist", "to_list", "tolist"):  # Arrow; pandas and Polars; NumPy
        if hasattr(texts, method):
            return list(getattr(texts, method)())
    try:
        items = iter(texts)
    except TypeError:
        raise TypeError(
            f"{name} must be a collection of texts, not {type(texts).__name__}"
        ) from None
    return list(items)
