"""Load decoded samples, with the caches that make this quick."""
