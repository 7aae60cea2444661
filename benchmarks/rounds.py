"""Time contenders in interleaved rounds. It needs only NumPy, so any machine can run it."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def rate(run, items, seconds):
    """Items a second, for a `run` that makes that many. It runs at least once."""
    started, runs = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds or not runs:
        run()
        runs += 1
    return runs * items / elapsed


def interleaved(contenders, rounds, seconds):
    """[contenders, rounds] of rates. Each contender is a function from seconds to a rate."""
    for go in contenders:
        go(0)  # which may compile
        if seconds:
            go(seconds / 4)
    return np.array([[go(seconds) for go in contenders] for _ in range(rounds)]).T


def ratio(rates, measure):
    """The median of the rounds' ratios, and their range."""
    figures = np.percentile(rates / measure, [50, 0, 100])
    return "{}× ({} to {})".format(*(f"{x:,.0f}" if x >= 100 else f"{x:#.3g}" for x in figures))


def compare(title, contenders, rounds, seconds):
    """The first is the measure of the others."""
    rates = interleaved(contenders.values(), rounds, seconds)
    print(title)
    for name, own in zip(contenders, rates, strict=True):
        print(f"  {name:36}{np.median(own):9,.0f} a second  {ratio(own, rates[0])}", flush=True)
    return dict(zip(contenders, rates, strict=True))


def peers_python():
    """The peers live in an environment of their own, so that they are no dependency of ours."""
    home, wanted = HERE.parent / ".venv-peers", HERE.parent / "tests/requirements-peers.txt"
    if not home.exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
    subprocess.run([home / "bin/python", "-m", "pip", "install", "-qr", wanted], check=True)
    return home / "bin/python"


class Peers(ExitStack):
    """Worker processes. Each holds its own batch and hands nothing back: a peer's best case."""

    def __init__(self, python, workers=CORES):
        super().__init__()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        quiet = {"NO_ALBUMENTATIONS_UPDATE": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        start = partial(
            subprocess.Popen,
            [python, "-m", "peers"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=HERE,
            env=os.environ | quiet | {"OMP_NUM_THREADS": str(CORES // workers)},
        )
        self._workers = [self.enter_context(start()) for _ in range(workers)]

    def peak_memory(self, contender):
        """Bytes of the first worker with its children, counting shared pages once."""
        import psutil

        own, peak = psutil.Process(self._workers[0].pid), 0
        (running := threading.Thread(target=contender, args=(0,))).start()
        while running.is_alive():
            with suppress(psutil.Error):
                family = [own, *own.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(0.1)
        return peak

    def contender(self, peer, workload, workers=None, **arrays):
        """`peer` names a function in peers/, as module.function. By default all workers run it."""
        file = self._folder / f"{len(list(self._folder.iterdir()))}.npz"
        np.savez(file, **arrays)

        def go(seconds):
            for worker in self._workers[:workers]:
                print(
                    json.dumps([peer, workload, str(file), seconds]), file=worker.stdin, flush=True
                )
            return sum(float(worker.stdout.readline()) for worker in self._workers[:workers])

        return go
