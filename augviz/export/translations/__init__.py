"""A policy as the nearest code of another library. Each has a module, and its helpers' text."""
