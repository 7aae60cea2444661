"""Keep the server's memory level. The calls are glibc's, and are skipped elsewhere."""

import ctypes
import gc
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX, _PR_SET_THP_DISABLE = -8, 41


def keep_compact() -> None:
    if _LIBC:
        # Requests run on many threads, and each would otherwise keep its own freed frames.
        _LIBC.mallopt(_M_ARENA_MAX, 4)
        # The kernel would otherwise refill what `give_back` returns, to form huge pages.
        _LIBC.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)


def give_back() -> None:
    """Return what compiling or timing has just freed, some hundreds of megabytes."""
    gc.collect()
    if _LIBC:
        _LIBC.malloc_trim(0)
