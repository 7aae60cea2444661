"""Functions, datasets and loaders that belong to no library."""
