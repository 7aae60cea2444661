"""TensorFlow settings for augviz's own programs. A library user's process is left alone."""

import os
import sys

XLA_FOLDER = "ram://augviz"
"""Where XLA leaves and looks for machine code. See `engine.machine_code`."""


def configure_tensorflow() -> None:
    """Call before TensorFlow is imported."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Otherwise it claims all of the GPU, which a training job may be using.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    flags = os.environ.get("TF_XLA_FLAGS", "")
    if "tf_xla_persistent_cache" not in flags and "tensorflow" not in sys.modules:
        os.environ["TF_XLA_FLAGS"] = (
            f"{flags} --tf_xla_persistent_cache_directory={XLA_FOLDER} "
            "--tf_xla_persistent_cache_device_types=CPU"
        ).lstrip()
