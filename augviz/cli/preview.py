"""`augviz preview`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from augviz.cli.shared import (
    Data,
    Images,
    LabelFrame,
    Layout,
    PipelineName,
    PolicyName,
    TrainingStep,
    ValueRange,
    open_data,
    subject_for,
    warn_of_skipped,
    writing,
)
from augviz.errors import DataError
from augviz.interop.subjects import pipeline_of
from augviz.pictures.grid import Grid, View
from augviz.pictures.sheet import contact_sheet


def preview(
    data: Data = None,
    policy: PolicyName = None,
    pipeline: PipelineName = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture.")] = Path("grid.png"),
    seed: Annotated[int, typer.Option(min=0, max=2**53, help="Picks images and draws.")] = 0,
    count: Annotated[int, typer.Option(min=1, max=96, help="The number of pairs.")] = 12,
    labels: Annotated[
        bool | None, typer.Option(help="Draw boxes, masks and keypoints. Default: those of DATA.")
    ] = None,
    show: Annotated[
        Literal["a", "b", "flow", "warped", "error"],
        typer.Option(case_sensitive=False, help="What to draw of a pair of frames."),
    ] = "a",
    step: TrainingStep = 0,
    images: Images = None,
    layout: Layout = None,
    value_range: ValueRange = None,
    label_frame: LabelFrame = "upright",
) -> None:
    collection = open_data(data, images, layout, value_range, label_frame)
    if output.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise DataError(f"Cannot write {output}: its name must end in .png, .jpg or .webp.")

    chosen, collection = subject_for(collection, policy, pipeline)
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
    with writing(output):
        sheet.save(output)
    warn_of_skipped(collection)
    typer.echo(f"Wrote {output}", err=True)
