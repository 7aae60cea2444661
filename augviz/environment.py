"""What the process runs on, and TensorFlow's settings in augviz's own programs."""

import os
import sys
from pathlib import Path

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
XLA_FOLDER = "ram://augviz"
"""Where XLA leaves and looks for machine code. See `engine.machine_code`."""


def has_bfloat16() -> bool:
    """Whether the processor multiplies such numbers itself."""
    facts = Path("/proc/cpuinfo")
    return facts.exists() and "avx512_bf16" in facts.read_text()


def configure_tensorflow() -> None:
    """Call before TensorFlow is imported, and never in a library user's process."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Otherwise it claims all of the GPU, which a training job may be using.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    flags = os.environ.get("TF_XLA_FLAGS", "")
    if "tf_xla_persistent_cache" not in flags and "tensorflow" not in sys.modules:
        os.environ["TF_XLA_FLAGS"] = (
            f"{flags} --tf_xla_persistent_cache_directory={XLA_FOLDER} "
            "--tf_xla_persistent_cache_device_types=CPU"
        ).lstrip()
