"""Load the kernels when the server starts, so that no edit has to wait for one."""

import gc
import time
from contextlib import closing, suppress

from augviz.errors import DataError, PolicyError
from augviz.pictures.grid import Grid
from augviz.runtime.worker import Worker, WorkerEnded
from augviz.ui.shared import memory
from augviz.ui.shared.activity import ACTIVITY, TIMING_LOCK
from augviz.ui.state.document import Document

_HEAD_START_SECONDS = 3
"""How long to leave the CPU to the first page before loading the other kernels."""


def warm_up(document: Document) -> None:
    """Make the first grid while the browser is still opening, and then load the other kernels."""
    with suppress(DataError, PolicyError):  # the page will show the same error
        (pipeline,) = document.pipelines(document.subject)
        grid = Grid(pipeline, document.collection, document.view.for_grid(quick=True))
        grid.sources()
        grid.augment()
    gc.freeze()  # Keep the garbage collector from scanning the imports' many objects during a drag.
    time.sleep(_HEAD_START_SECONDS)
    _load_kernels()
    memory.release_freed()


def _load_kernels() -> None:
    # Imported here, so that loading Numba does not delay the server's start.
    from augviz.backends.numba.compiling import is_cache_usable
    from augviz.engine import precompile

    if not precompile.are_compiled() and is_cache_usable():  # as after `pip install`
        with suppress(DataError, WorkerEnded), closing(Worker("low")) as worker:
            worker.call(precompile.compile_all)
    for use in precompile.uses() if precompile.are_compiled() else ():
        while ACTIVITY.is_busy or TIMING_LOCK.locked():
            time.sleep(0.1)
        use()
