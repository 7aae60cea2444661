"""Read and convert masks, boxes and outlines."""
