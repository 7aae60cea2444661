"""Keep the server's memory level."""

import ctypes
import gc
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def keep_compact() -> None:
    if _LIBC:
        # Requests run on many threads, and each would otherwise keep its own freed frames.
        _LIBC.mallopt(_M_ARENA_MAX, 4)


def give_back() -> None:
    """Return what timing has just freed, some hundreds of megabytes."""
    gc.collect()
    if _LIBC:
        _LIBC.malloc_trim(0)
