"""The `augviz` command line, with one module for each command.

Only the chosen command's module is imported, so `--help` is instant. To add a command, write its
module and list it in `COMMANDS`.
"""

import inspect
import os
import sys
import warnings
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from augviz.cli.process_list import hide_password
from augviz.cli.terminal import accept_any_text
from augviz.errors import DataError, PolicyError, unknown
from augviz.runtime.environment import configure_tensorflow
from augviz.runtime.users_code import load_file

COMMANDS = {
    "app": "Open the app, to build and tune a policy in your browser.",
    "describe": "Show how a dataset is read: its layout, its labels and any skipped files.",
    "preview": "Write a picture of some images before and after a policy.",
    "timings": "Measure how long a policy takes, as a whole and for each op.",
    "audit": "Run a policy over a dataset, and count the outputs that it spoils.",
    "check": "Find bugs in the data that your own loader or script gives to a model.",
    "match": "Find how a new camera's photos differ, and propose a policy that covers them.",
    "probe": "Find the ops that make your classes harder to recognise.",
    "tune": "Search for the policy that trains the best model.",
    "report": "Write an HTML report on a policy, which opens offline and prints well.",
    "import": "Translate another library's pipeline or settings into a policy.",
    "export": "Export a policy as code, or as a graph that runs without augviz.",
    "write": "Write augmented copies of a dataset's images, with their labels.",
    "replay": "Make a case file that shows how `augviz write` made one of its images.",
    "compile": "Compile the CPU kernels now, so that later jobs need not wait for them.",
    "doctor": "Show versions, devices and the cache folder, and test each op on the GPU.",
}
"""Each command's summary. `audit`, for example, is the function `audit` in `audit.py`."""
_RUN_A_POLICY = ("app", "preview", "timings", "audit", "probe", "tune", "report", "write")

_PLAIN: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
}


def command(name: str) -> Any:
    """Import one command and build it, with the options that all commands share."""
    module_name = name + "_" * iskeyword(name)
    function, single = (
        getattr(import_module(f"{__name__}.{module_name}"), module_name),
        typer.Typer(**_PLAIN),
    )
    single.command(name, help=f"{COMMANDS[name]}\n\n{inspect.getdoc(function) or ''}")(function)
    built = typer.main.get_command(single)
    for options in [_with_backend] * (name in _RUN_A_POLICY) + [_with_ops]:
        holder = typer.Typer(**_PLAIN)
        holder.command()(options)
        built.params += typer.main.get_command(holder).params
    return built


def _choose_backend(name: str | None) -> None:
    if name:  # Worker processes inherit the environment.
        os.environ[import_module("augviz.backends").VARIABLE] = name


def _with_backend(
    backend: Annotated[
        Literal["numba", "tensorflow"] | None,
        typer.Option(
            case_sensitive=False,
            callback=_choose_backend,
            expose_value=False,
            help="The library that processes the pixels: numba or tensorflow. Default: "
            "tensorflow if there is a GPU, and otherwise numba.",
        ),
    ] = None,
) -> None:
    """Declare --backend, which every command that runs a policy takes."""


def _load_ops(files: list[Path] | None) -> None:
    for file in files or ():
        load_file(file)


def _with_ops(
    ops: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE.py",
            callback=_load_ops,
            expose_value=False,
            help="A Python file that defines your own ops. The file is run, so use only one that "
            "you trust. Repeat the option for more files.",
        ),
    ] = None,
) -> None:
    """Declare --ops, which every command takes."""


class _Commands(TyperGroup):
    """A command group that imports a command only when it is run."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            raise DataError(f"There is an {unknown('command', cmd_name, COMMANDS)}")
        return command(cmd_name)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


def _augviz() -> None:
    """augviz is a workbench for image augmentation. With no command, it opens the app."""


def run(program: Any, arguments: list[str], **context: Any) -> None:
    """Run a command, and print expected errors without a traceback. Always raises `SystemExit`."""
    hide_password(arguments)
    accept_any_text()
    configure_tensorflow()
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        program(arguments, **context)
    except (PolicyError, DataError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:  # For example, the output is redirected to a full disk.
        where = f"{error.filename}: " if error.filename else ""
        typer.echo(f"Error: {where}{error.strerror or error}.", err=True)
        _drop_unwritten_output()
        sys.exit(2)


def _drop_unwritten_output() -> None:
    """Discard output that cannot be written, or Python would retry it on exit and fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> None:
    group = typer.Typer(cls=_Commands, callback=_augviz, **_PLAIN)
    run(typer.main.get_command(group), sys.argv[1:] or ["app"], prog_name="augviz")
