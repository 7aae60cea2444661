"""Adapters for a user's plain functions, datasets and loaders, whichever library they use."""
