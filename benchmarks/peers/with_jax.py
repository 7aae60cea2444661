"""augviz's exported StableHLO under JAX, and a copy on the same device."""

from pathlib import Path

import jax
import jax.extend
import numpy as np
from workloads import check_pixels

jax.config.update("jax_enable_x64", True)


def stablehlo(module, images, expected):
    """It refuses to be timed if its pixels are not the CPU's."""
    backend = jax.extend.backend.get_backend()
    device = backend.local_devices()[0]
    program = backend.compile_and_load(Path(module).read_text(), [device])
    given = [
        jax.device_put(each) for each in (images, np.int64(0), np.int64(0), np.arange(len(images)))
    ]

    def run():
        return program.execute(given)[0].block_until_ready()

    check_pixels(f"JAX on {device.device_kind}", np.asarray(run()), expected)
    return run


def copy(_, images):
    batch = jax.device_put(images)
    return lambda: batch.copy().block_until_ready()
