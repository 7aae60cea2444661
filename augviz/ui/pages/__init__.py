"""One folder a page, with its Python, script, style and markup.

Its page.py defines `PAGE`, and reads top to bottom as what the user sees. Its actions.py, if it
has one, answers its script.
"""
