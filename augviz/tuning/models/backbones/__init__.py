"""Pretrained networks that turn images into features, run by TensorFlow from their own files."""
