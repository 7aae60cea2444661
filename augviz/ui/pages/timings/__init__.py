"""The Timings page."""
