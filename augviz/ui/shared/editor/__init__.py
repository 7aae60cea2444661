"""The policy editor: the list of steps beside the grid, and the main sliders above it."""
