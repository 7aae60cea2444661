"""The TensorFlow back end: `Images` on tensors, run eagerly or compiled by XLA.

The app runs it eagerly, and everywhere else XLA compiles it. Pixels are held as float32 planes, one
[B, H, W] tensor per channel, because every device has kernels for those. Much of the code is shaped
by three limits of XLA's fusion on a CPU:

- A gather is fused into the operation that reads it only if there is just one reader.
- A loop is not vectorised if a slice at a variable position has been fused into it.
- A value that has not passed through `barrier` may be recomputed for every pixel.
"""
