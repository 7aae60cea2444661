"""What a tab holds: one immutable document, and the link that stands for it."""
