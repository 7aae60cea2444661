"""`augviz preview`: write a contact sheet of images before and after a policy."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from augviz.cli import inputs
from augviz.cli.data_options import DataArgument, opens_data, warn_of_skipped
from augviz.cli.options import PipelineName, PolicyName, TrainingStep, subject_for
from augviz.cli.output import Output
from augviz.errors import DataError
from augviz.interop.augmentations import pipeline_of
from augviz.output import atomic, own_files
from augviz.pictures.grid import Grid, View
from augviz.pictures.sheet import FORMATS, contact_sheet

_LONGEST_SIDES = {"JPEG": 65_500, "WEBP": 16_383}


@opens_data
def preview(
    data: DataArgument,
    policy: PolicyName = None,
    pipeline: PipelineName = None,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The picture to write, as a .png, .jpg or .webp file."),
    ] = Path("grid.png"),
    seed: Annotated[
        int,
        typer.Option(
            min=0,
            max=2**53,
            help="The random seed, which decides the images that are picked and how they are "
            "augmented.",
        ),
    ] = 0,
    count: Annotated[
        int,
        typer.Option(min=1, max=96, help="The number of images to show, each before and after."),
    ] = 12,
    labels: Annotated[
        bool | None,
        typer.Option(
            help="Whether to draw boxes, masks and keypoints on the images. Default: they are "
            "drawn for your own data, and not for the built-in samples."
        ),
    ] = None,
    show: Annotated[
        Literal["a", "b", "flow", "warped", "error"],
        typer.Option(
            case_sensitive=False,
            help="What to draw for optical flow data: the first frame (a), the second (b), the "
            "flow, the second frame warped back by the flow (warped), or how that differs "
            "from the first frame (error).",
        ),
    ] = "a",
    step: TrainingStep = 0,
) -> None:
    picture = Output(
        output, inputs.policies(policy), inputs.dataset(data), is_earlier=own_files.is_sheet
    )
    if output.suffix.lower() not in FORMATS and not atomic.is_stream(output):
        raise DataError(f"Cannot write {output}: its name must end in .png, .jpg or .webp.")

    chosen, collection = subject_for(data(), policy, pipeline)
    picture.require_apart(inputs.pipeline(chosen))
    is_labelled = not collection.is_built_in if labels is None else labels
    layers = collection.usual_layers if is_labelled else frozenset()
    view = View(seed=seed, count=count, layers=layers, aspect=show, step=step)
    grid = Grid(pipeline_of(chosen, collection), collection, view)
    sheet = contact_sheet(grid)
    for failure in grid.failures:
        raise DataError(failure)
    hints = grid.pipeline.hints(layers) if pipeline else []
    for line in (
        hints + grid.remarks + [f"Not drawn on the results: {why}" for why in grid.refusals]
    ):
        typer.echo(line, err=True)
    format = FORMATS.get(output.suffix.lower(), "PNG")
    if max(sheet.size) > _LONGEST_SIDES.get(format, max(sheet.size)):
        raise DataError(f"The sheet is too large for {format}. Write a .png, or lower --count.")
    picture.write(partial(sheet.save, format=format, exif=own_files.sheet_exif()))
    warn_of_skipped(collection)
    typer.echo(f"Wrote {output}", err=True)
