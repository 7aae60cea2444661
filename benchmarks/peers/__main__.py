"""One worker. It reads what to run and for how long, and prints items a second."""

import json
import sys
from contextlib import redirect_stdout
from functools import lru_cache
from importlib import import_module

import numpy as np
from rounds import rate


@lru_cache(8)
def prepared(peer, workload, file):
    module, function = peer.split(".")
    arrays = dict(np.load(file))
    make = getattr(import_module(f"peers.{module}"), function)
    return make(workload, **arrays), len(arrays["images"])


np.empty(31 * 2**20, np.uint8)  # once this is freed, malloc reuses the memory of batches
for line in sys.stdin:
    *subject, seconds = json.loads(line)
    with redirect_stdout(sys.stderr):
        measured = rate(*prepared(*subject), seconds)
    print(measured, flush=True)
