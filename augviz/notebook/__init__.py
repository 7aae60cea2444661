"""`augviz.show` and `augviz.check`, which work on objects in the user's own process."""
