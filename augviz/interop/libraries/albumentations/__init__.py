"""Albumentations."""
