"""The samples of PyTorch datasets and transforms: read them, augment them and give them back."""
