"""Turn image and flow files into arrays."""
