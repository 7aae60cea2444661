"""Runs a policy on a batch. Read apply, runner, draws, stepwise, painter and render, in order."""

import numpy as np

# glibc keeps freed memory only up to twice the largest block yet freed, 32 MB at most. Below that
# it returns a batch to the system after each call and faults it in again for the next, which can
# cost a third of `apply`'s time. Freeing one large block, never touched, lifts the bar.
np.empty(31 * 2**20, np.uint8)
