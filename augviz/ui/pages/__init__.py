"""One folder a page, with its Python, script, style and markup.

Its page.py defines `PAGE`, and reads top to bottom as what the user sees. Its actions.py, if it
has one, answers its script.
"""

NAMES = ("explore", "tune", "compare", "present", "inspect", "audit", "timings", "export")
"""Of their folders, which are also their paths and titles. The app opens on the first."""
