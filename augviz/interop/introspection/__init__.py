"""Look inside a user's objects. This imports no library that their own file has not."""
