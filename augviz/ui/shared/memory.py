"""Keep the server's memory use from growing over time."""

import ctypes
import gc
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def limit_arenas() -> None:
    """Limit the number of glibc's malloc arenas."""
    if _LIBC:
        # Requests run on many threads, and each would otherwise hoard its own freed memory.
        _LIBC.mallopt(_M_ARENA_MAX, 4)


def release_freed() -> None:
    """Return freed memory to the system. A timing run frees some hundreds of megabytes."""
    gc.collect()
    if _LIBC:
        _LIBC.malloc_trim(0)
