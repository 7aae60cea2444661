"""Each browser tab's data, and how it is saved.

A `Workspace` holds one tab's immutable `Document`. `Autosave` writes the document to a `WorkFolder`
in the format of `saved.py`, and `linking.py` turns it into a link.
"""
