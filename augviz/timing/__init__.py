"""What a pipeline and each of its steps cost, and on which device."""
