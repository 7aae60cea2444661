"""Present a policy to an audience: comparisons, a gallery of ops, an animation and a report."""
