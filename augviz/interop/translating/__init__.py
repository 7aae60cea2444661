"""Translate a pipeline or a settings file into a policy. All of it is read as data."""
