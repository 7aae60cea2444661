"""Evidence for choosing a policy: a sweep, a probe and a search."""
