"""Run a policy during training.

`dataset` has `augment_dataset` for tf.data, with its parts in `feed/`. `layer` has the Keras layer,
and `pytorch/` has `TorchDataset` and `Transform`.
"""
