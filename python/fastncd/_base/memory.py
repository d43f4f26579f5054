"""Refusing work that memory cannot hold, before it starts."""

from fastncd import _native

# Asking the system takes longer than a small job does.
_WORTH_CHECKING = 1 << 25


def check_memory(size: int, what: str, advice: str) -> None:
    """Raise MemoryError unless `size` more bytes can be had."""
    if size < _WORTH_CHECKING:
        return
    import numpy as np

    try:
        # The system may grant memory that it lacks, and kill the process once it is used.
        if size > _native.available_memory():
            raise MemoryError
        # A cap on the address space shows only when memory is asked for. No page is touched.
        np.empty(size, np.uint8)
    except MemoryError:
        raise MemoryError(
            f"{what} needs {size / 1e9:,.2f} GB, more than is free. {advice}"
        ) from None
