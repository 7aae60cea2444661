"""Run a pipeline and its translation on the same photos, to see whether they agree."""
