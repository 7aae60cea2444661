"""Run a policy in PyTorch.

`dataset` has `TorchDataset`, and `transform` has `Transform`. `samples/` reads and rebuilds the
user's samples. The other modules choose epochs, splits and ranks, and share state between workers.
"""
