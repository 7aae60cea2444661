"""Measure how long a pipeline and each of its steps take, on a chosen device."""
