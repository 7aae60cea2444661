"""Run a pipeline over a dataset, count the flagged outputs, and keep the worst of them."""
