"""The tools with which each library's `importing.py` builds a policy."""
