"""Check what a model really receives: labels, colours, values and draws.

Each check is a function from a `Trial` to findings, and is listed in `run.py`.
"""
