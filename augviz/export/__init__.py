"""Export a policy as a program, or as a graph that runs without augviz."""
