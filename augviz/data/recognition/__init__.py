"""Decide which layout a dataset has, and explain why any file is not used."""
