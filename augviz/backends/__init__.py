"""The two back ends, which do the work on pixels, and the functions that choose between them.

The Numba back end runs on a CPU, takes images of any size and does not need TensorFlow. The
TensorFlow back end is used on a GPU and inside every TensorFlow graph.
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
"""The environment variable that sets the default back end for a program, as `--backend` does."""
_PREFERRED = ContextVar[str | None]("backend", default=None)
_DRIVERS = ("/dev/nvidiactl", "/dev/dxg")
"""The device files of NVIDIA's driver on Linux, and of the Windows driver under WSL."""


class Backend(NamedTuple):
    """The choice of a back end, by its name "numba" or "tensorflow"."""

    name: str
    schedule: Literal["eager", "routed", "batched"] = "eager"
    """How TensorFlow runs the steps. "routed" and "batched" are compiled by XLA.

    "routed" takes one image at a time and runs only the branches that the image drew, which suits a
    CPU. "batched" computes every branch for all images and then selects, which suits a GPU.
    """

    def load(self, pixels: Any, format: Format) -> Images:
        """Wrap a [B, H, W, C] batch, or a list of [H, W, C] arrays that may differ in size."""
        return import_module(f"augviz.backends.{self.name}.images").load(pixels, format, self)

    def recorded(self, *given: Any) -> Any:
        """Record some work so that it can be repeated faster, or return None if that is impossible.

        Only the Numba back end can record. See `numba.recording`.
        """
        if self.name != "numba":
            return None
        return import_module("augviz.backends.numba.recording").recorded(*given)


NUMBA = Backend("numba")


def backend_for(name: str | Backend | None, compiles: bool = True) -> Backend:
    """Return the named back end, or the default one. `compiles` lets TensorFlow use XLA."""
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
    """Return the name of the back end to use when the caller names none.

    Inside a graph it is always TensorFlow. Elsewhere it is the user's choice if there is one, then
    TensorFlow if there is a GPU, and otherwise Numba.
    """
    if xp.is_tracing():
        return "tensorflow"
    return chosen_name() or ("tensorflow" if runs_on_gpu() else "numba")


def chosen_name() -> str:
    """Return the name of the back end that the user chose, or "" if they chose none."""
    return _PREFERRED.get() or os.environ.get(VARIABLE, "").lower()


@contextmanager
def preferring(name: str | None) -> Iterator[None]:
    """Make a back end the default in this thread, as `tf.device` does for a device."""
    earlier = _PREFERRED.set(name)
    try:
        yield
    finally:
        _PREFERRED.reset(earlier)


def may_have_gpu() -> bool:
    """Whether there might be a GPU. This check avoids the slow import of TensorFlow."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return _HAS_DRIVER and not is_hidden


def runs_on_gpu() -> bool:
    """Whether a TensorFlow op that is created here would run on a GPU.

    It would not inside tf.data, or under a `tf.device` that names a CPU.
    """
    if not may_have_gpu() or not tf.config.list_logical_devices("GPU") or is_traced_by_tf_data():
        return False
    return "CPU" not in tf.identity(0.0).device.upper()


def is_traced_by_tf_data() -> bool:
    """Whether tf.data is tracing the calling code, as `Dataset.map` does.

    TensorFlow reveals this only through the names that it gives its graphs.
    """
    graph = tf.compat.v1.get_default_graph() if xp.is_tracing() else None
    while graph is not None and not getattr(graph, "name", "").startswith("Dataset_"):
        graph = getattr(graph, "outer_graph", None)
    return graph is not None


_HAS_DRIVER = sys.platform == "linux" and any(Path(each).exists() for each in _DRIVERS)
