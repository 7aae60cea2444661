"""Import timm's transforms, and the settings of its training script."""
