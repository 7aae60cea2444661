"""Files that carry a policy elsewhere: programs, and graphs that run without augviz."""
