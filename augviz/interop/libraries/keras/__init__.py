"""Import and run Keras's preprocessing layers."""
