"""The web server: its start, its HTTP routes, signing in, and the header around every page."""
