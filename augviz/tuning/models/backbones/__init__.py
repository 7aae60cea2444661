"""Pretrained networks that turn images into feature vectors.

We run them in TensorFlow straight from their safetensors files, so PyTorch is not needed.
"""
