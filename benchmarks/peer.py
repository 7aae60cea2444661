"""One Albumentations worker. It reads "workload seconds" lines, and prints images a second."""

import sys
import time

import numpy as np
from workloads import BATCH, STEPS, albumentations_workload


def rate(run, batch, seconds):
    started, batches = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        run(batch)
        batches += 1
    return batches * BATCH / elapsed


if __name__ == "__main__":
    np.empty(31 * 2**20, np.uint8)  # the same help from the allocator that augviz.engine takes
    images = np.load(sys.argv[1])
    workloads = {name: albumentations_workload(name) for name in STEPS}
    for line in sys.stdin:
        name, duration = line.split()
        print(rate(workloads[name], images, float(duration)), flush=True)
