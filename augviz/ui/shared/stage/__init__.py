"""The sliders and the grid, which Explore and Compare both show."""
