"""The list of steps beside the pictures, and the row of main sliders above them."""
