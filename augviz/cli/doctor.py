"""`augviz doctor`: describe the installation, and test the ops on the GPU."""

import platform
from importlib.metadata import version
from typing import Annotated

import typer

from augviz.backends.numba import compiling
from augviz.engine.agreement import TOLERANCE, difference
from augviz.errors import DataError, unknown
from augviz.ops import OPS
from augviz.runtime.lazy import tf
from augviz.timing.devices import devices, processor, why_no_gpu

_LIBRARIES = ("augviz", "keras", "numba", "numpy", "pillow", "streamlit", "optuna")


def doctor(
    rehearse: Annotated[
        bool,
        typer.Option(
            "--rehearse",
            help="If there is no GPU, test the GPU's version of each op on the CPU instead.",
        ),
    ] = False,
    op: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Test only this op. Repeat the option for more ops. Default: all ops.",
        ),
    ] = None,
) -> None:
    """The command exits with status 1 if an op's result on the GPU differs from the CPU's by more
    than rounding explains.
    """

    for name in set(op or ()).difference(OPS):
        raise DataError(f"--op has an {unknown('op', name, OPS)}")
    facts = {"python": f"{platform.python_version()} on {platform.system()}, {processor()}"}
    facts["tensorflow"] = tf.__version__  # TensorFlow is installed under many package names.
    facts |= {name: version(name) for name in _LIBRARIES} | devices()
    facts["cache"] = str(compiling.folder())
    if not compiling.is_cache_usable():
        facts["cache"] += ". It is not yours alone to write, so kernels compile at each start."
    for name, fact in facts.items():
        typer.echo(f"{name:<12}{fact}")

    gpus = [name for name in devices() if name.startswith("GPU")]
    if not gpus:
        typer.echo(f"\nNo GPU is seen, so augviz runs on the CPU. {why_no_gpu()}")
    if not (checked := gpus or (["CPU:0"] if rehearse else [])):
        typer.echo("No pixels were compared. --rehearse runs the GPU's code on the CPU.")
    faults = [_check(device, op or list(OPS)) for device in checked]
    raise typer.Exit(1 if any(faults) else 0)


def _check(device: str, names: list[str]) -> int:
    """Compare these ops on the device with the Numba back end. Returns how many disagree."""

    typer.echo(f"\nThe GPU's version of each op on {device}, against the Numba back end.")
    faults = 0
    for name in names:
        try:
            levels = difference(OPS[name], device)
            is_off = levels > TOLERANCE
            words = f"off by up to {levels} of 255 levels" if levels else "identical"
        except (tf.errors.OpError, DataError) as error:
            is_off, words = True, " ".join(getattr(error, "message", str(error)).split())[-200:]
        faults += is_off
        typer.echo(f"  {name:<18}{'FAILED' if is_off else 'ok':<8}{words}")
    typer.echo(f"{len(names) - faults} of {len(names)} ops agree within {TOLERANCE} level.")
    return faults
