"""A policy for an audience: in plain words, against another, swept, and op by op."""
