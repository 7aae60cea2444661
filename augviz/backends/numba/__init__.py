"""The primitives on a CPU, for images of any size and without the GIL.

`images.py` only lists the kernels that a batch needs. `program.py` then has each thread take one
image at a time through the whole list, while that image is in the processor's cache.
"""
