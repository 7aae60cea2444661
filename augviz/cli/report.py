"""`augviz report`."""

from pathlib import Path
from typing import Annotated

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
from augviz.debugging.flags import thresholds
from augviz.errors import DataError
from augviz.pictures.grid import View
from augviz.policy.lookup import find_policy
from augviz.reporting.report import Named
from augviz.reporting.report import report as written


def report(
    data: Data = None,
    policy: PolicyName = None,
    pipeline: PipelineName = None,
    against: Annotated[str | None, typer.Option(help="A policy to compare it with.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page.")] = Path("report.html"),
    seed: Annotated[int, typer.Option(min=0, max=2**53, help="Picks images and draws.")] = 0,
    step: TrainingStep = 0,
    images: Images = None,
    layout: Layout = None,
    value_range: ValueRange = None,
    label_frame: LabelFrame = "upright",
) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise DataError(f"Cannot write {output}: its name must end in .html.")
    if not output.absolute().parent.is_dir():
        raise DataError(f"Cannot write {output}: its folder does not exist.")
    collection = open_data(data, images, layout, value_range, label_frame)

    chosen, collection = subject_for(collection, policy, pipeline)
    own = Named(Path(policy or pipeline or "the app's opening policy").name, chosen)
    other = [Named(Path(against).name, find_policy(against))] if against else []
    view = View(seed=seed, layers=collection.first_layers, step=step)
    page = written([*other, own], collection, view, thresholds())
    with writing(output):
        output.write_text(page, encoding="utf-8")
    warn_of_skipped(collection)
    typer.echo(f"Wrote {output}", err=True)
