"""One sample, taken apart: its steps one by one, what if they were otherwise, and what to blame."""
