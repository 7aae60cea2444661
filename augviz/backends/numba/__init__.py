"""The Numba back end: `Images` on a CPU, for any image size and without holding the GIL.

`images.py` does no work on pixels. It only lists the kernels that a batch needs. `program.py` then
has each thread take one image at a time through the whole list, while that image is still in the
processor's cache.

The kernels are in `formulas`, `warp`, `resample`, `filters`, `fills` and `tones`, and `lanes` gives
them SIMD vectors. `recording`, `traced` and `tape` let later batches skip nearly all of the Python.
"""
