"""What runs in the worker, beside a user's code. It imports no library that their file has not."""
