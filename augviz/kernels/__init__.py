"""Pixel storage and the few heavy routines: tensors in, tensors out, nothing drawn."""
