"""What runs in the process that holds a user's code."""
