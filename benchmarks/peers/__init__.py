"""Other libraries on the same work. Each function takes a workload and arrays, and gives a run."""
