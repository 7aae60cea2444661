"""`augviz replay`: make a case file from an image that `augviz write` made."""

from pathlib import Path
from typing import Annotated

import typer

from augviz.cli import inputs
from augviz.cli.data_options import DataArgument, opens_data
from augviz.cli.output import Output
from augviz.debugging.case import find_pick, load_case
from augviz.debugging.case_file import CaseFile, write_case_file
from augviz.debugging.filmstrip import Filmstrip
from augviz.errors import DataError
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy import Policy
from augviz.sizes import Size
from augviz.writing.manifest import record_of


@opens_data
def replay(
    data: DataArgument,
    *,
    file: Annotated[
        Path, typer.Option(help="One of the augmented images that `augviz write` made from DATA.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The case file to write.")] = Path(
        "case.zip"
    ),
) -> None:
    """A case is a small zip file that holds the photo, the policy and the seed. Open it on the
    app's Inspect page to see what each step did to the image.
    """
    saved = Output(output, inputs.dataset(data), inputs.named("the image itself", file))
    run, line = record_of(file)
    if line["epoch"] is None:
        raise DataError(f"{file.name} is an unchanged copy of {line['source']}.")
    collection, policy = data(), Policy.from_dict(run["policy"])
    if run["data"]["images"] != collection.fingerprint:
        raise DataError(f"{file.name} was made from other images than {collection.title} now has.")
    picks = [find_pick(collection, e, line["epoch"]) for e in (line["source"], *line["partners"])]
    pipeline = PolicyPipeline(
        policy, policy.start_size or Size(*collection.header(picks[0].photo).size)
    )
    layers = frozenset(run["kinds"])
    case = load_case(pipeline, collection, run["seed"], picks, layers)
    image = Filmstrip(pipeline, case, (), {}).result.samples[-1].image
    content = write_case_file(CaseFile(policy, case, {}, layers, image))
    saved.write_bytes(content)
    typer.echo(f"Wrote {output}. Open it on the Inspect page, with Open case.", err=True)
