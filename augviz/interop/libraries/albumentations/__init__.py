"""Import, export and run Albumentations pipelines."""
