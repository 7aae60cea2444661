"""List the back ends and devices that a policy can run on, and explain a missing GPU."""

import os
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.metadata import PackageNotFoundError, distributions, requires
from pathlib import Path
from typing import NamedTuple

from augviz.backends import TITLES, chosen_name, may_have_gpu, preferring
from augviz.errors import DataError, and_more, unknown
from augviz.runtime.environment import CORES
from augviz.runtime.lazy import tf

CPU = "CPU:0"


class Target(NamedTuple):
    """A back end and a device on which a policy runs."""

    backend: str
    device: str
    """TensorFlow's name for the device, such as "GPU:0"."""

    @property
    def title(self) -> str:
        where = devices()[self.device]
        return f"{TITLES[self.backend]} on {where}" if self.backend else where

    @property
    def eager_title(self) -> str:
        return self.title + ", run eagerly" * (self.backend == "tensorflow")

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Use this target for the pipelines that are made and run inside the `with` block."""
        is_placed = self.backend == "tensorflow"
        with preferring(self.backend), tf.device(self.device) if is_placed else nullcontext():
            yield


def devices() -> dict[str, str]:
    """Map TensorFlow's name for each device to a description. The default device comes first."""
    found = {}
    for number, gpu in enumerate(tf.config.get_visible_devices("GPU") if may_have_gpu() else ()):
        model = tf.config.experimental.get_device_details(gpu).get("device_name", "unknown model")
        found[f"GPU:{number}"] = f"GPU, {model}"
    return found | {CPU: f"CPU, {CORES} cores"}


def targets() -> list[Target]:
    """Return every target on this machine, with the default first."""
    every = [Target("numba", CPU), *(Target("tensorflow", device) for device in devices())]
    return list(dict.fromkeys([find_target(), *every]))


def processor() -> str:
    listing = Path("/proc/cpuinfo")  # on Linux, `platform` knows only the architecture
    found = listing.exists() and re.search(r"model name\s*: (.*)", listing.read_text())
    return found[1] if found else platform.processor() or platform.machine()


def find_target(device: str | None = None, backend: str | None = None) -> Target:
    """Find the target with this device and back end. If one is missing, it suits the other."""
    known, backend = devices(), backend or chosen_name()
    if device is None:
        device = CPU if backend == "numba" else next(iter(known))
    wanted = device.upper() + (":0" if ":" not in device else "")
    if wanted.startswith("GPU") and len(known) == 1:
        raise DataError("TensorFlow sees no GPU here. `augviz doctor` says why.")
    if wanted not in known:
        raise DataError(f"There is an {unknown('device', device, known)}")
    if backend == "numba" and wanted != CPU:
        raise DataError("The numba back end runs only on a CPU.")
    return Target(backend or ("numba" if wanted == CPU else "tensorflow"), wanted)


def why_no_gpu() -> str:
    """Say why TensorFlow sees no GPU, checking from the operating system down to the libraries."""
    system, chosen = platform.system(), os.environ.get("CUDA_VISIBLE_DEVICES")
    if system == "Windows":
        return "TensorFlow uses no GPU on Windows itself. Run augviz under WSL 2."
    if system != "Linux":
        return "The TensorFlow back end needs XLA, which exists only for NVIDIA GPUs on Linux."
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
    """Return the NVIDIA packages that TensorFlow requires.

    Its build info no longer says which version of CUDA it needs.
    """
    with suppress(PackageNotFoundError):
        lines = requires("tensorflow") or []
        return [found[0] for line in lines if (found := re.match(r"nvidia-[\w-]+", line))]
    return []
