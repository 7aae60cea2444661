"""Decide which layout a dataset has, and explain each file that it leaves unused."""
