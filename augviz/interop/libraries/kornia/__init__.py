"""Kornia."""
