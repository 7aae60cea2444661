"""Pixel storage and the few heavy routines: tensors in, tensors out, nothing drawn.

XLA's fusion on a CPU has cliffs, so rerun the benchmarks after any change here:

- A gather fuses into its reader only if it has one reader.
- A loop that has a slice at a varying place fused into it is not vectorised.
- A value without a `barrier` may be recomputed for every pixel.
- Compile time follows the number of fused kernels, however small.
"""
