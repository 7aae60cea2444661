"""`augviz compile`: fill the cache of compiled Numba kernels."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import typer

from augviz.backends.numba import compiling
from augviz.engine import precompile
from augviz.runtime.environment import CORES
from augviz.runtime.worker import Worker

_MOST_PROCESSES = 4


def compile() -> None:
    """Run this once after you install or upgrade augviz. Otherwise each kernel is compiled when it
    is first used, which delays that job.
    """
    if not compiling.is_cache_usable():
        typer.echo(
            f"Nothing was compiled: {compiling.folder()} is not yours alone to write. "
            "Use a cache folder that you own and that no other account can write to."
        )
        return
    if not precompile.are_compiled():
        typer.echo("Compiling the kernels, which takes a minute or two.", err=True)
        count = min(CORES, _MOST_PROCESSES)
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(partial(_compile_share, count), range(count)))
        precompile.compile_all()
    typer.echo(f"The kernels are in {compiling.folder()}.")


def _compile_share(shares: int, share: int) -> None:
    with closing(Worker("normal")) as worker:
        worker.call(partial(precompile.compile_all, share, shares))
