"""The two back ends, which do the work on pixels, and the choice between them.

Numba runs on a CPU, for any size and without TensorFlow. TensorFlow serves a GPU and every graph.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from augviz.backends.images import Format, Images
from augviz.errors import DataError, unknown
from augviz.maths import xp
from augviz.runtime.lazy import tf

TITLES = {"numba": "Numba", "tensorflow": "TensorFlow"}
VARIABLE = "AUGVIZ_BACKEND"
"""Of the environment. It names the default for a whole program, as `--backend` does."""
_PREFERRED = ContextVar[str | None]("backend", default=None)
_DRIVERS = ("/dev/nvidiactl", "/dev/dxg")
"""NVIDIA's on Linux, and that of Windows under WSL."""


class Backend(NamedTuple):
    name: str
    schedule: Literal["eager", "routed", "batched"] = "eager"
    """How TensorFlow runs the steps. The last two are compiled by XLA.

    "routed" takes one image at a time and branches to what it drew, which suits a CPU. "batched"
    computes every branch on all images and selects, which suits a GPU.
    """

    def load(self, pixels: Any, format: Format) -> Images:
        """From [B, H, W, C], or from a list of [H, W, C] arrays that may differ in size."""
        return import_module(f"augviz.backends.{self.name}.images").load(pixels, format, self)

    def recorded(self, *given: Any) -> Any:
        """A quicker way to repeat some work, or None. See `numba.recording`."""
        is_able = self.name == "numba"
        return (
            import_module("augviz.backends.numba.recording").recorded(*given) if is_able else None
        )


NUMBA = Backend("numba")


def backend_for(name: str | Backend | None, compiles: bool = True) -> Backend:
    if isinstance(name, Backend):
        return name
    if name is None and (name := default_name()) == "numba":
        return NUMBA
    if str(name).lower() not in TITLES:
        raise DataError(f"There is an {unknown('back end', name, TITLES)}")
    if str(name).lower() == "numba":
        if xp.is_tracing():
            raise DataError(
                "A graph runs on the tensorflow back end. To feed one from numba, use "
                "augment_dataset."
            )
        return NUMBA
    return Backend(
        "tensorflow", ("batched" if runs_on_gpu() else "routed") if compiles else "eager"
    )


def default_name() -> str:
    """A graph needs TensorFlow. Elsewhere it is the user's choice, or TensorFlow for a GPU."""
    if xp.is_tracing():
        return "tensorflow"
    return chosen_name() or ("tensorflow" if runs_on_gpu() else "numba")


def chosen_name() -> str:
    """Empty unless the user has chosen one."""
    return _PREFERRED.get() or os.environ.get(VARIABLE, "").lower()


@contextmanager
def preferring(name: str | None) -> Iterator[None]:
    """Make it the default in this thread, as `tf.device` does for a device."""
    earlier = _PREFERRED.set(name)
    try:
        yield
    finally:
        _PREFERRED.reset(earlier)


def may_have_gpu() -> bool:
    """Whether it is worth importing TensorFlow to ask."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return _HAS_DRIVER and not is_hidden


def runs_on_gpu() -> bool:
    """Whether an op made here lands on a GPU: one is visible, outside tf.data and `tf.device`."""
    if not may_have_gpu() or not tf.config.list_logical_devices("GPU") or is_traced_by_tf_data():
        return False
    return "CPU" not in tf.identity(0.0).device.upper()


def is_traced_by_tf_data() -> bool:
    """Such as by `Dataset.map`. TensorFlow tells that only by the names that it gives graphs."""
    graph = tf.compat.v1.get_default_graph() if xp.is_tracing() else None
    while graph is not None and not getattr(graph, "name", "").startswith("Dataset_"):
        graph = getattr(graph, "outer_graph", None)
    return graph is not None


_HAS_DRIVER = sys.platform == "linux" and any(Path(each).exists() for each in _DRIVERS)
