"""The app's pages. Each has a folder with its Python, JavaScript, CSS and HTML.

A page's `page.py` defines `PAGE`, and reads from top to bottom as what the user sees. Its
`actions.py`, if it has one, answers the requests of its JavaScript.
"""

NAMES = ("explore", "tune", "compare", "present", "inspect", "audit", "timings", "export")
"""The pages' folder names, which are also their URL paths and titles.

The first is the home page.
"""
