"""Look inside a user's objects, without importing any library that their code has not imported."""
