"""`augviz report`."""

from pathlib import Path
from typing import Annotated

import typer

from augviz.cli.reading import Open, opens_data, warn_of_skipped
from augviz.cli.shared import (
    PipelineName,
    PolicyName,
    TrainingStep,
    subject_for,
    writing,
)
from augviz.debugging.flags import thresholds
from augviz.errors import DataError
from augviz.pictures.grid import View
from augviz.policy.lookup import find_policy
from augviz.reporting.report import Named
from augviz.reporting.report import report as written


@opens_data
def report(
    data: Open,
    policy: PolicyName = None,
    pipeline: PipelineName = None,
    against: Annotated[str | None, typer.Option(help="A policy to compare it with.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page.")] = Path("report.html"),
    seed: Annotated[int, typer.Option(min=0, max=2**53, help="Picks images and draws.")] = 0,
    step: TrainingStep = 0,
) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise DataError(f"Cannot write {output}: its name must end in .html.")
    if not output.absolute().parent.is_dir():
        raise DataError(f"Cannot write {output}: its folder does not exist.")
    collection = data()

    chosen, collection = subject_for(collection, policy, pipeline)
    own = Named(Path(policy or pipeline or "the app's opening policy").name, chosen)
    other = [Named(Path(against).name, find_policy(against))] if against else []
    view = View(seed=seed, layers=collection.first_layers, step=step)
    page = written([*other, own], collection, view, thresholds())
    with writing(output):
        output.write_text(page, encoding="utf-8")
    warn_of_skipped(collection)
    typer.echo(f"Wrote {output}", err=True)
