"""Refuse to fuse another policy when compiling it could end the process.

Code in a user's graph is never freed, and XLA maps each kernel's by itself. Linux limits how many
mappings a process has, and XLA crashes when it is denied one.
"""

from pathlib import Path

from augviz.errors import DataError

_MAPPINGS = Path("/proc/self/maps")
_LIMIT = Path("/proc/sys/vm/max_map_count")
_RESERVE = 5000
"""A policy takes some hundreds, and several may be traced before the first one runs."""


def require_room_for_code() -> None:
    if not _LIMIT.exists():
        return
    if _MAPPINGS.read_bytes().count(b"\n") > int(_LIMIT.read_text()) - _RESERVE:
        raise DataError(
            "This process has no room to compile another policy into a graph, since TensorFlow "
            "never frees the earlier ones. To try many policies, call apply outside tf.function "
            "and tf.data. The limit is the system's vm.max_map_count."
        )
