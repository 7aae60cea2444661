"""Serve the pages: the shell around them, their routes, and who may ask."""
