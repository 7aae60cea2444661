"""TensorFlow settings for augviz's own programs. A library user's process is left alone."""

import os


def configure_tensorflow() -> None:
    """Call before TensorFlow is imported."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Otherwise it claims all of the GPU, which a training job may be using.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
