"""Write augmented copies of a dataset's images as files, with their labels."""
