"""Where a dataset comes from: a path, an upload or the built-in samples."""
