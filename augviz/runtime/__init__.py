"""How augviz uses its process: threads, workers, slow imports and a user's code."""
