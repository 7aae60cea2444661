"""The tools with which each library's `exporting.py` writes a policy as code."""
