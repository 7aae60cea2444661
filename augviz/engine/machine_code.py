"""Take machine code from XLA after it compiles, and hand it back in a later process.

XLA can only do that through a folder that is named by a flag, for the whole process. It fails on a
file there that is damaged or cannot be written, so augviz's own programs name a folder in memory,
and `cache` does the rest. In a user's program the flag is not set, and nothing here acts.
"""

import os
import threading
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from augviz.environment import XLA_FOLDER
from augviz.lazy import tf

_LOCK = threading.Lock()
_OFFERED: Counter[str] = Counter()
_UNCLAIMED: deque[tuple[str, bytes]] = deque(maxlen=16)
"""Another thread's, or that of something that is no program, such as a network in training."""


def is_available() -> bool:
    return XLA_FOLDER in os.environ.get("TF_XLA_FLAGS", "")


@contextmanager
def offered(files: Mapping[str, bytes]) -> Iterator[None]:
    """XLA finds these in place of compiling."""
    with _LOCK:
        for name, content in files.items():
            _OFFERED[name] += 1
            if _OFFERED[name] == 1:
                with tf.io.gfile.GFile(f"{XLA_FOLDER}/{name}", "wb") as file:
                    file.write(content)
    try:
        yield
    finally:
        with _LOCK:
            for name in files:
                _OFFERED[name] -= 1
                if not _OFFERED[name]:
                    del _OFFERED[name]
                    tf.io.gfile.remove(f"{XLA_FOLDER}/{name}")


def collect(functions: Sequence[str]) -> dict[str, bytes]:
    """What XLA has newly compiled for functions of these names."""
    if not is_available():
        return {}
    with _LOCK:
        for path in tf.io.gfile.glob(f"{XLA_FOLDER}/*.pb"):
            if (name := path.rpartition("/")[2]) not in _OFFERED:
                with tf.io.gfile.GFile(path, "rb") as file:
                    _UNCLAIMED.append((name, file.read()))
                tf.io.gfile.remove(path)
        own = [each for each in _UNCLAIMED if any(f.encode() in each[1] for f in functions)]
        for each in own:
            _UNCLAIMED.remove(each)
    return dict(own)
