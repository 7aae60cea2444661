"""What is known about a dataset without decoding an image: its index, names and numbering."""
