"""The `augviz` command. Only the chosen command's module is imported, so `--help` is instant."""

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
    "app": "Tune a policy in the browser.",
    "describe": "Show how a dataset is read: its layout, labels and the files left out.",
    "preview": "Write a sheet of images before and after a policy.",
    "timings": "Time each op of a policy, and the whole of it.",
    "audit": "Run a policy over a dataset, and find the odd outputs.",
    "check": "Find the bugs in what your own loader or script gives a model.",
    "match": "Find how a new camera's photos differ, and propose a policy that covers them.",
    "probe": "Find the ops that hurt your classes.",
    "tune": "Search for the policy that trains best.",
    "report": "Write one HTML page on a policy, which opens offline and prints well.",
    "import": "Translate another library's pipeline or settings into a policy.",
    "export": "Write a policy as a graph that runs without augviz, or as code.",
    "write": "Write augmented copies of a dataset's images, with their labels.",
    "replay": "Make a case for Inspect from one of those copies.",
    "compile": "Compile the CPU's kernels now, so that no job has to wait for one.",
    "doctor": "Show versions, devices and the cache, and check each op on the GPU.",
}
"""Each is the function of that name, in the module of that name."""
_RUN_A_POLICY = ("app", "preview", "timings", "audit", "probe", "tune", "report", "write")

_PLAIN: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
}


def command(name: str) -> Any:
    own = name + "_" * iskeyword(name)
    function, single = getattr(import_module(f"{__name__}.{own}"), own), typer.Typer(**_PLAIN)
    single.command(name, help=f"{COMMANDS[name]}\n\n{inspect.getdoc(function) or ''}")(function)
    made = typer.main.get_command(single)
    for options in [_with_backend] * (name in _RUN_A_POLICY) + [_with_ops]:
        lender = typer.Typer(**_PLAIN)
        lender.command()(options)
        made.params += typer.main.get_command(lender).params
    return made


def _choose_backend(name: str | None) -> None:
    if name:  # workers inherit the environment
        os.environ[import_module("augviz.backends").VARIABLE] = name


def _with_backend(
    backend: Annotated[
        Literal["numba", "tensorflow"] | None,
        typer.Option(
            case_sensitive=False,
            callback=_choose_backend,
            expose_value=False,
            help="What works on the pixels. Default: tensorflow with a GPU, and otherwise numba.",
        ),
    ] = None,
) -> None:
    """Every command that runs a policy takes this option."""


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
            help="A file with ops of your own. This runs it.",
        ),
    ] = None,
) -> None:
    """Every command takes this option."""


class _Commands(TyperGroup):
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
    """A workbench for image augmentation. With no command, it opens the app."""


def run(program: Any, arguments: list[str], **context: Any) -> None:
    """It ends with `SystemExit`."""
    hide_password(arguments)
    accept_any_text()
    configure_tensorflow()
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        program(arguments, **context)
    except (PolicyError, DataError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:  # such as a full disk behind the standard output
        where = f"{error.filename}: " if error.filename else ""
        typer.echo(f"Error: {where}{error.strerror or error}.", err=True)
        _drop_unwritten_output()
        sys.exit(2)


def _drop_unwritten_output() -> None:
    """Python would try it again as it exits, and print that failure too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> None:
    group = typer.Typer(cls=_Commands, callback=_augviz, **_PLAIN)
    run(typer.main.get_command(group), sys.argv[1:] or ["app"], prog_name="augviz")
