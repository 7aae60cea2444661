"""The parts of `augment_dataset`: reading, selecting, batching and augmenting in tf.data."""
