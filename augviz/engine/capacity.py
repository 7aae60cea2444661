"""Refuse a new program when compiling it could end the process.

XLA never frees code, and maps each kernel's by itself. Linux limits how many mappings a process
has, and XLA crashes when it is denied one.
"""

from pathlib import Path

from augviz.errors import DataError

_MAPPINGS = Path("/proc/self/maps")
_LIMIT = Path("/proc/sys/vm/max_map_count")
_RESERVE = 5000
"""A program takes some hundreds, and several visitors may compile at once."""


def require_room_for_code() -> None:
    if not _LIMIT.exists():
        return
    if _MAPPINGS.read_bytes().count(b"\n") > int(_LIMIT.read_text()) - _RESERVE:
        raise DataError(
            "This process has no room to compile another list of steps or image size, since "
            "TensorFlow never frees the earlier ones. Those still work, so undo the change, or "
            "restart augviz. The limit is the system's vm.max_map_count."
        )
