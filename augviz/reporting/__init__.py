"""A policy for an audience: against another, op by op, growing, and as one page."""
