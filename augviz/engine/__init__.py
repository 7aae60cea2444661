"""Turns a policy into a compiled program, and runs it on a batch."""
