"""The parts of `augment_dataset`."""
