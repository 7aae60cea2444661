"""Samples and their labels as something to look at."""
