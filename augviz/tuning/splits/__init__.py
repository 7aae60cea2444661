"""Divide a dataset into training, validation and test images, keeping near-duplicates together."""
