"""The pages. Each reads top to bottom as what the user sees."""
