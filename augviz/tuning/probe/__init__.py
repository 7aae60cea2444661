"""Find the ops that harm a dataset's labels."""
