"""`augviz probe`."""

import json
from typing import Annotated

import typer

from augviz.cli.reading import Open, opens_data, warn_of_skipped
from augviz.cli.shared import (
    AsJson,
    PolicyName,
)
from augviz.cli.tuning import (
    Epochs,
    Model,
    ModelClasses,
    ModelRange,
    ModelSize,
    Side,
    Teller,
    own_policy,
)
from augviz.tuning import harms, splits
from augviz.tuning.options import OwnModel
from augviz.tuning.probe import Probe
from augviz.tuning.remedies import remedies


@opens_data
def probe(
    data: Open,
    policy: PolicyName = None,
    model: Model = None,
    model_range: ModelRange = None,
    model_classes: ModelClasses = None,
    model_size: ModelSize = None,
    op: Annotated[list[str] | None, typer.Option(help="Only these ops. Default: all.")] = None,
    side: Side = None,
    epochs: Epochs = None,
    as_json: AsJson = False,
) -> None:
    """Without DATA, it runs on a sample of Fashion-MNIST."""

    own = OwnModel.given(model, model_range, model_classes, model_size)
    collection = splits.labelled(data())
    partition = (
        splits.for_trained_model(collection, own.classes)
        if own
        else splits.for_training(collection)
    )

    task = Probe.of(own_policy(policy), partition, own, side, epochs, op or ())
    with Teller() as tell:
        probed = task(partition.load, tell)
    advice = [remedy.words for remedy in remedies(probed, task.policy, task.source)]
    found = harms.findings(probed) | {"remedies": advice}
    warn_of_skipped(collection)
    for note in probed.notes:
        typer.echo(note, err=True)
    text = "\n".join([harms.to_text(found), *(f"To consider: {words}." for words in advice)])
    typer.echo(json.dumps(found) if as_json else text)
