"""`show` and `check`, for objects that already exist in the user's own process."""
