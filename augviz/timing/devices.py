"""The devices that TensorFlow sees, and why it sees no GPU."""

import os
import platform
import re
import shutil
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distributions, requires
from pathlib import Path

from augviz.environment import CORES
from augviz.errors import DataError, and_more, unknown
from augviz.lazy import tf


def devices() -> dict[str, str]:
    """TensorFlow's name for each device with a description, the one in use first."""
    found = {}
    for number, gpu in enumerate(tf.config.get_visible_devices("GPU")):
        model = tf.config.experimental.get_device_details(gpu).get("device_name", "unknown model")
        found[f"GPU:{number}"] = f"GPU, {model}"
    return found | {"CPU:0": f"CPU, {CORES} cores"}


def processor() -> str:
    listing = Path("/proc/cpuinfo")  # on Linux, `platform` knows only the architecture
    found = listing.exists() and re.search(r"model name\s*: (.*)", listing.read_text())
    return found[1] if found else platform.processor() or platform.machine()


def find_device(name: str | None) -> str:
    known = devices()
    wanted = next(iter(known)) if name is None else name.upper() + (":0" if ":" not in name else "")
    if wanted.startswith("GPU") and len(known) == 1:
        raise DataError("TensorFlow sees no GPU here. `augviz doctor` says why.")
    if wanted not in known:
        raise DataError(f"There is an {unknown('device', name, known)}")
    return wanted


def why_no_gpu() -> str:
    """The first cause that applies, from the outside in."""
    system, chosen = platform.system(), os.environ.get("CUDA_VISIBLE_DEVICES")
    if system == "Windows":
        return "TensorFlow uses no GPU on Windows itself. Run augviz under WSL 2."
    if system != "Linux":
        return "The core needs XLA, which TensorFlow has only for NVIDIA GPUs on Linux."
    if chosen in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES is {chosen or 'empty'}, which hides every GPU. Unset it."
    if not tf.test.is_built_with_cuda():
        return 'This TensorFlow was built without CUDA. Install "augviz[gpu]" in its place.'
    if not (shutil.which("nvidia-smi") or Path("/proc/driver/nvidia").exists()):
        return (
            "No NVIDIA driver was found. If this machine has an NVIDIA card, install its driver, "
            "or start the container with --gpus all."
        )
    installed = {re.sub(r"[_.]", "-", (each.name or "").lower()) for each in distributions()}
    needed = _cuda_libraries()
    if lacking := [name for name in needed if name not in installed]:
        return (
            "There is a driver, but CUDA's libraries are missing: "
            f'{and_more(lacking[0], len(lacking))}. Install "augviz[gpu]".'
        )
    majors = {found[1] for name in needed if (found := re.search(r"-cu(\d+)$", name))}
    wanted = f"shows CUDA {max(majors)} or newer" if majors else "lists the card"
    return (
        f"A driver and libraries are there. Check that nvidia-smi {wanted}"
        + (f", and that CUDA_VISIBLE_DEVICES={chosen} names a GPU" if chosen else "")
        + ". With TF_CPP_MIN_LOG_LEVEL=0, TensorFlow names what it could not load."
    )


def _cuda_libraries() -> list[str]:
    """The packages that TensorFlow asks for. Its build no longer says which CUDA it needs."""
    with suppress(PackageNotFoundError):
        lines = requires("tensorflow") or []
        return [found[0] for line in lines if (found := re.match(r"nvidia-[\w-]+", line))]
    return []
