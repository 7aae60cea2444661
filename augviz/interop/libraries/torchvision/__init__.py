"""torchvision, and the transforms of timm, lightly and OpenCLIP that build on it."""
