"""Why an output looks as it does: one sample step by step, or a whole dataset audited."""
