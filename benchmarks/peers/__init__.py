"""Other libraries on the same work. Each function takes a workload and arrays, and returns a run."""
