"""The augmentation settings of Ultralytics."""
