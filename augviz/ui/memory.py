"""Keep the server's memory level."""

import ctypes
import gc
import platform

from streamlit.runtime.scriptrunner import script_runner

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def keep_compact() -> None:
    # After each script run Streamlit clears Keras's session, with no option to stop it. That drops
    # TensorFlow's kernel cache, so the next frame loads its graph again and leaks 5 MB doing so.
    script_runner._clean_problem_modules = lambda: None
    if _LIBC:
        # Requests run on many threads, and each would otherwise keep its own freed frames.
        _LIBC.mallopt(_M_ARENA_MAX, 4)


def give_back() -> None:
    """Return what compiling or timing has just freed, some hundreds of megabytes."""
    gc.collect()
    if _LIBC:
        _LIBC.malloc_trim(0)
