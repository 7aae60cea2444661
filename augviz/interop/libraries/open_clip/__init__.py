"""OpenCLIP, whose pipelines are torchvision's with a few transforms of its own."""
