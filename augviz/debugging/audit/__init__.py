"""Run a policy over a dataset, count the odd outputs, and keep the worst."""
