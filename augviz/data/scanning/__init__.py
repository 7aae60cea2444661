"""List the files of a dataset, and sort them by kind and by split."""
