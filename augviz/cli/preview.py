"""`augviz preview`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from augviz.cli.reading import Open, opens_data, warn_of_skipped
from augviz.cli.shared import (
    PipelineName,
    PolicyName,
    TrainingStep,
    subject_for,
    writing,
)
from augviz.errors import DataError
from augviz.interop.subjects import pipeline_of
from augviz.pictures.grid import Grid, View
from augviz.pictures.sheet import contact_sheet


@opens_data
def preview(
    data: Open,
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
) -> None:
    collection = data()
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
