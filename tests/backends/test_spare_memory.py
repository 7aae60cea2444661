"""A batch's memory is used again, but only once nothing can see it."""

import numpy as np

from augviz.backends.numba.memory import address_of, empty_batch

SHAPE = 7, (300, 200, 3), np.dtype(np.uint8)


def test_a_view_keeps_its_batch_and_a_dropped_batch_is_used_again():
    first = empty_batch(*SHAPE)
    first[:], address, view = 1, address_of(first), first[2:].reshape(-1)[::2]
    del first
    for _ in range(3):
        empty_batch(*SHAPE)[:] = 2
    assert (view == 1).all()
    del view
    assert address_of(empty_batch(*SHAPE)) == address
