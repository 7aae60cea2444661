"""The primitives on a batch of tensors: eager for the app, and compiled by XLA for a fixed policy.

Pixels are float32 planes, which every device has kernels for. XLA's fusion has cliffs on a CPU:

- A gather fuses into its reader only if it has one reader.
- A loop that has a slice at a varying place fused into it is not vectorised.
- A value without a `barrier` may be recomputed for every pixel.
"""
