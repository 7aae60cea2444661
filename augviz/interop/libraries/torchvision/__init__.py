"""Import, export and run torchvision pipelines."""
