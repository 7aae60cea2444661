"""Load decoded samples, and cache them for previews and for training."""
