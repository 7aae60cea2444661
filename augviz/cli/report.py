"""`augviz report`: write an HTML report on a policy."""

from pathlib import Path
from typing import Annotated

import typer

from augviz.cli import inputs
from augviz.cli.data_options import DataArgument, opens_data, warn_of_skipped
from augviz.cli.options import PipelineName, PolicyName, TrainingStep, subject_for
from augviz.cli.output import Output
from augviz.debugging.flags import thresholds
from augviz.errors import DataError
from augviz.output import atomic
from augviz.pictures.grid import View
from augviz.policy.lookup import find_policy
from augviz.reporting.report import Named
from augviz.reporting.report import report as written


@opens_data
def report(
    data: DataArgument,
    policy: PolicyName = None,
    pipeline: PipelineName = None,
    against: Annotated[
        str | None,
        typer.Option(
            help="A second policy to compare with: a policy file, a preset or a timm string."
        ),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")] = Path(
        "report.html"
    ),
    seed: Annotated[
        int,
        typer.Option(
            min=0,
            max=2**53,
            help="The random seed, which decides the images that are picked and how they are "
            "augmented.",
        ),
    ] = 0,
    step: TrainingStep = 0,
) -> None:
    file = Output(output, inputs.policies(policy, against), inputs.dataset(data))
    if output.suffix.lower() not in (".html", ".htm") and not atomic.is_stream(output):
        raise DataError(f"Cannot write {output}: its name must end in .html.")

    chosen, collection = subject_for(data(), policy, pipeline)
    file.require_apart(inputs.pipeline(chosen))
    own = Named(Path(policy or pipeline or "the app's opening policy").name, chosen)
    other = [Named(Path(against).name, find_policy(against))] if against else []
    view = View(seed=seed, layers=collection.first_layers, step=step)
    page = written([*other, own], collection, view, thresholds())
    file.write_bytes(page.encode(errors="replace"))  # A file name may not be valid Unicode.
    warn_of_skipped(collection)
    typer.echo(f"Wrote {output}", err=True)
