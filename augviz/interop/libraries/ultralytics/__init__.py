"""Import and export the augmentation settings of Ultralytics."""
