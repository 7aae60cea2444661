"""Programs written from a policy."""
