"""What the server does at its start, so that no edit waits for a kernel."""

import gc
import time
from contextlib import closing, suppress

from augviz.errors import DataError, PolicyError
from augviz.pictures.grid import Grid
from augviz.runtime.worker import Worker, WorkerEnded
from augviz.ui.shared import memory
from augviz.ui.shared.activity import ACTIVITY, STOPWATCH
from augviz.ui.state.document import Document

_HEAD_START_SECONDS = 3
"""For the first page, which the browser is loading."""


def warm_up(document: Document) -> None:
    """Make the first grid while the browser is still opening, and then load the other kernels."""
    with suppress(DataError, PolicyError):  # the page meets it too, and says so
        (pipeline,) = document.pipelines(document.subject)
        grid = Grid(pipeline, document.collection, document.view.for_grid(quick=True))
        grid.sources()
        grid.augment()
    gc.freeze()  # the imports made many lasting objects, which are pointless to scan in a drag
    time.sleep(_HEAD_START_SECONDS)
    _load_kernels()
    memory.give_back()


def _load_kernels() -> None:
    # Numba's import need not delay the server's start.
    from augviz.backends.numba.compiling import is_cache_usable
    from augviz.engine import precompile

    if not precompile.are_compiled() and is_cache_usable():  # as after `pip install`
        with suppress(DataError, WorkerEnded), closing(Worker("low")) as worker:
            worker.call(precompile.compile_all)
    for use in precompile.uses() if precompile.are_compiled() else ():
        while ACTIVITY.is_busy or STOPWATCH.locked():
            time.sleep(0.1)
        use()
