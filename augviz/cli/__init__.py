"""The `augviz` command. Each command imports what it needs, so that `--help` is instant."""

import os
import sys
import warnings

import typer

from augviz.cli import app, audit, doctor, export, preview, probe, report, timings, tune
from augviz.environment import configure_tensorflow
from augviz.errors import DataError, PolicyError

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    app.app,
    preview.preview,
    timings.timings,
    audit.audit,
    probe.probe,
    tune.tune,
    report.report,
    export.export,
    doctor.doctor,
):
    cli.command()(command)


@cli.callback(invoke_without_command=True)
def _without_a_command(context: typer.Context) -> None:
    """A workbench for image augmentation. With no command, it opens the app."""
    if context.invoked_subcommand is None:
        app.app(storage=os.environ.get("AUGVIZ_STORAGE"))


def main() -> None:
    configure_tensorflow()
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        cli(prog_name="augviz")
    except (PolicyError, DataError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
