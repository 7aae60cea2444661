"""`augviz probe`."""

import json
from functools import partial
from typing import Annotated

import typer

from augviz.cli.reading import Open, opens_data, warn_of_skipped
from augviz.cli.shared import (
    AsJson,
    PolicyName,
)
from augviz.cli.tuning import (
    Backbone,
    Epochs,
    Model,
    ModelClasses,
    ModelNormalize,
    ModelRange,
    ModelSize,
    Side,
    Teller,
    own_policy,
)
from augviz.tuning import harms, splits
from augviz.tuning.casting import NO_BACKBONE, Casting, backbone_for
from augviz.tuning.figures import HARMFUL
from augviz.tuning.options import OwnModel
from augviz.tuning.probe import OWN, Probe, title_of
from augviz.tuning.progress import Progress
from augviz.tuning.remedies import remedies, unmeasured


@opens_data
def probe(
    data: Open,
    policy: PolicyName = None,
    backbone: Backbone = None,
    model: Model = None,
    model_range: ModelRange = None,
    model_normalize: ModelNormalize = None,
    model_classes: ModelClasses = None,
    model_size: ModelSize = None,
    op: Annotated[list[str] | None, typer.Option(help="Only these ops. Default: all.")] = None,
    side: Side = None,
    epochs: Epochs = None,
    as_json: AsJson = False,
) -> None:
    """Without DATA, it runs on a sample of Fashion-MNIST."""

    own = OwnModel.given(model, model_range, model_classes, model_size, model_normalize)
    collection = splits.labelled(data())
    partition = splits.for_judge(collection, own)
    chosen, pretrained = own_policy(policy), backbone_for(backbone)
    casting = Casting.of(chosen, partition, own, pretrained, side, epochs)
    task = Probe.of(chosen, partition, casting, op or ())
    with Teller() as tell:
        probed = task(partition.load, partial(_with_findings, tell, set()))
    advice = [remedy.words for remedy in remedies(probed, task.policy, task.source)]
    found = harms.findings(probed) | {"remedies": advice}
    warn_of_skipped(collection)
    lacking = [] if op else [*filter(None, [unmeasured(probed, task.policy, task.source)])]
    for note in probed.notes + lacking + [NO_BACKBONE] * (not (own or pretrained or backbone)):
        typer.echo(note, err=True)
    text = "\n".join([harms.to_text(found), *(f"To consider: {words}." for words in advice)])
    typer.echo(json.dumps(found) if as_json else text)


def _with_findings(tell: Teller, told: set[str], progress: Progress) -> None:
    """The policy's own result and each harmful op are said as soon as they are known."""
    for name, row in progress.found.rows.items() if progress.found else ():
        verdict, kept = progress.found.verdict(row[-1]), row[-1].figures.kept.overall.share
        if name not in told and (name == OWN or verdict == HARMFUL):
            told.add(name)
            tell.line(f"{title_of(name)} keeps {kept:.0%}: {verdict}.")
    tell(progress)
