"""The settings of timm's training script."""
