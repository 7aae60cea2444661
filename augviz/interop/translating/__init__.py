"""Translate a whole pipeline or settings file into a policy, without running any of its code."""
