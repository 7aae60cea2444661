"""Facts about the processor, and the settings that augviz's own programs give TensorFlow."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_bfloat16() -> bool:
    """Whether the processor has instructions for multiplying bfloat16 numbers."""
    facts = Path("/proc/cpuinfo")
    return facts.exists() and "avx512_bf16" in facts.read_text()


def configure_tensorflow() -> None:
    """Silence TensorFlow's logs and limit its use of GPU memory.

    Call this before TensorFlow is imported, and only in augviz's own programs, never in a user's.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if _QuietImport not in sys.meta_path:
        sys.meta_path.insert(0, _QuietImport)
    # Otherwise TensorFlow claims all the GPU's memory, which a training job may be using.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


class _QuietImport:
    """An import hook that hides what TensorFlow prints before it reads its log level."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name) if name == "tensorflow" else None
        if spec and spec.loader:
            spec.loader.exec_module = _without_notices()(spec.loader.exec_module)
        return spec


@contextmanager
def _without_notices() -> Iterator[None]:
    """Capture standard error, and print it afterwards without TensorFlow's notices."""
    with ExitStack() as stack:
        try:
            held = stack.enter_context(tempfile.TemporaryFile())
        except OSError:  # on a full disk, show the notices rather than fail
            held = None
        if held is None:
            yield
            return
        terminal = stack.enter_context(os.fdopen(os.dup(2), "wb"))
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)
            held.seek(0)
            terminal.write(re.sub(rb"(?m)^.*(absl::InitializeLog|oneDNN).*\n", b"", held.read()))
