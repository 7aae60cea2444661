"""`augviz check`: look for bugs in the user's own data pipeline."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from augviz.cli import inputs
from augviz.cli.options import AsJson
from augviz.cli.output import Output
from augviz.data.sources.opening import open_path
from augviz.debugging.checks import run
from augviz.debugging.checks.report import Report
from augviz.errors import DataError
from augviz.interop.address import Address
from augviz.interop.own_pipeline import OwnPipeline
from augviz.interop.user_code import FileCode


def check(
    code: Annotated[
        str,
        typer.Argument(
            metavar="FILE.py[:NAME]",
            help="Your training script. Add :NAME to check one dataset, loader or transform in "
            "it, as in train.py:loader. The file is run, so use only one that you trust.",
        ),
    ],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- ARGUMENTS]", help="Arguments to pass on to your script. Put them after --."
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            help="A dataset to try a transform on. For a loader that reads its own photos, give "
            "the annotations of those photos. Default: the built-in sample photos."
        ),
    ] = None,
    training: Annotated[
        bool | None,
        typer.Option(
            "--training/--evaluation",
            help="Say whether the data is for training, and so should vary between epochs, or "
            "for evaluation, and so should not. Default: augviz guesses from the loader's "
            "name.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The HTML file to write the report to, with pictures. Default: a temporary "
            "file, which is written only if a fault is found.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """A training script is stopped before its first training step. The command exits with status 1
    if it finds a fault.
    """
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise DataError(f"Cannot write {output}: its name must end in .html.")
    page = Output(output, inputs.named("the dataset itself", data)) if output else None
    loaded = FileCode(Address.read(code, arguments or ()), open_path(data) if data else None)
    first, names = loaded.loaded.outline.name, loaded.loaded.outline.names
    reports = [_checked(loaded, training)]
    reports += [_another(loaded, name, training) for name in names if name != first]
    loaded.close()
    if (report := Report.joined(reports)).findings and not page:
        page = Output(Path(tempfile.mkdtemp(prefix="augviz-"), "check.html"))
    if page:
        page.write_bytes(report.page().encode(errors="replace"))
    if as_json:
        typer.echo(json.dumps(report.to_dict() | {"page": page and str(page.path)}, indent=2))
    else:
        typer.echo(f"{report}\n\nThe pictures are in {page.path}" if page else str(report))
    raise typer.Exit(int(bool(report.findings)))


def _checked(code: FileCode, is_training: bool | None) -> Report:
    name = code.loaded.outline.name
    return run.check(OwnPipeline.of(code), code.collection, name, is_training)


def _another(code: FileCode, name: str, is_training: bool | None) -> Report:
    """Check a further loader of the script. One that holds no images is reported as unchecked."""
    try:
        code.choose(name)
        return _checked(code, is_training)
    except DataError as error:
        return Report(unchecked=(str(error),))
