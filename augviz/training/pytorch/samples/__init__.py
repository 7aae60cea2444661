"""Read a PyTorch sample of any usual structure, augment it, and give it back in that structure."""
