"""The viewer: the grid with the sliders and the editor around it. Explore and Compare show it."""
