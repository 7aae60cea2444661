"""`augviz tune`: search for the policy that trains the best model."""

import json
import time
from pathlib import Path
from typing import Annotated

import typer

from augviz.cli import inputs
from augviz.cli.data_options import DataArgument, opens_data, warn_of_skipped
from augviz.cli.model_options import (
    Backbone,
    Epochs,
    ProgressLine,
    Side,
    StorageAddress,
    own_policy,
)
from augviz.cli.options import AsJson, PolicyName
from augviz.cli.output import Output
from augviz.data.progress import to_terminal, watching
from augviz.errors import DataError
from augviz.output import own_files
from augviz.policy.policy import to_text as policy_text
from augviz.tuning.probe.judge_setup import NO_BACKBONE, backbone_for
from augviz.tuning.search.leaderboard import recommended_in, to_text
from augviz.tuning.search.objective import Objective
from augviz.tuning.search.search import Search
from augviz.tuning.search.storage import Storage
from augviz.tuning.search.stored import stored_searches
from augviz.tuning.splits import splits

_MOST_MINUTES = 7 * 24 * 60


@opens_data
def tune(
    data: DataArgument,
    policy: PolicyName = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file to write the recommended policy to.")
    ] = Path("tuned.json"),
    minutes: Annotated[
        float,
        typer.Option(
            help="How many minutes to search for. The search may take longer, since it always "
            "finishes training the baselines that it compares with."
        ),
    ] = 20,
    backbone: Backbone = None,
    objective: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:FUNCTION",
            help="Your own function that trains a model with a policy and returns its score. It "
            "replaces the built-in training. The file is run, so use only one that you "
            "trust.",
        ),
    ] = None,
    storage: StorageAddress = None,
    side: Side = None,
    epochs: Epochs = None,
    as_json: AsJson = False,
) -> None:
    """Without DATA, the command runs on a sample of Fashion-MNIST.

    Press Ctrl+C to stop early and write the best policy so far. To continue the search, run the
    same command again, either here or on another machine with the same --storage.
    """

    started = time.time()
    if not 0 < minutes <= _MOST_MINUTES:
        raise DataError(f"--minutes must be above 0, and at most {_MOST_MINUTES:,}.")
    file = Output(
        output,
        inputs.policies(policy),
        inputs.backbone(backbone),
        inputs.dataset(data),
        is_earlier=own_files.is_policy,
    )
    studies = Storage(storage).opened()
    chosen, partition, status, notes = own_policy(policy), None, 0, []
    if objective and (backbone or side or epochs):
        raise DataError(
            "--objective does its own training. Leave out --backbone, --side, --epochs."
        )
    if objective:
        search = Search.by(Objective.named(objective), chosen, storage, minutes)
    else:
        with watching(to_terminal):
            partition = splits.for_training(splits.labelled(data()))
        pretrained = backbone_for(backbone)
        search = Search.of(chosen, partition, storage, minutes, side, epochs, pretrained)
        notes = partition.notes + [NO_BACKBONE] * (not backbone)
        for stored in stored_searches(studies, partition):
            opening = "Going on with" if stored.name == search.name else "Also stored:"
            notes.append(f"{opening} the search by {stored}.")
    # Check again, now that the database exists and the objective's code is loaded.
    file.require_apart(inputs.named("the database of studies", str(studies)))
    for line in [*notes, f"The study is '{search.name}', in {studies}."]:
        typer.echo(line, err=True)
    try:
        with ProgressLine() as progress_line:
            search(partition.load if partition else None, progress_line, started)
    except KeyboardInterrupt:
        status = 130
    if partition:
        warn_of_skipped(partition.collection)
    if found := search.leaderboard(studies):
        typer.echo(json.dumps(found) if as_json else to_text(found))
        best = recommended_in(found)
        file.write_bytes(policy_text(search.adopting(best)).encode())
        typer.echo(f"Wrote {output}: {best['name']}", err=True)
    else:
        typer.echo("Stopped before any training had finished, so nothing was written.", err=True)
    raise typer.Exit(status)
