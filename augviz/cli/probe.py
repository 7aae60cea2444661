"""`augviz probe`: find the ops that make classes harder to recognise."""

import json
from functools import partial
from typing import Annotated

import typer

from augviz.cli.data_options import DataArgument, opens_data, warn_of_skipped
from augviz.cli.model_options import (
    Backbone,
    Epochs,
    Model,
    ModelClasses,
    ModelNormalize,
    ModelRange,
    ModelSize,
    ProgressLine,
    Side,
    own_policy,
)
from augviz.cli.options import AsJson, PolicyName
from augviz.data.progress import to_terminal, watching
from augviz.tuning.options import OwnModel
from augviz.tuning.probe import findings
from augviz.tuning.probe.conclusion import conclusion
from augviz.tuning.probe.judge_setup import NO_BACKBONE, JudgeSetup, backbone_for
from augviz.tuning.probe.probe import OWN, Probe, title_of
from augviz.tuning.probe.remedies import unmeasured
from augviz.tuning.probe.verdicts import HARMFUL
from augviz.tuning.progress import Progress
from augviz.tuning.splits import splits


@opens_data
def probe(
    data: DataArgument,
    policy: PolicyName = None,
    backbone: Backbone = None,
    model: Model = None,
    model_range: ModelRange = None,
    model_normalize: ModelNormalize = None,
    model_classes: ModelClasses = None,
    model_size: ModelSize = None,
    op: Annotated[
        list[str] | None,
        typer.Option(help="Test only this op. Repeat the option for more ops. Default: all ops."),
    ] = None,
    side: Side = None,
    epochs: Epochs = None,
    as_json: AsJson = False,
) -> None:
    """A classifier, called the judge, is shown your images under each op. It is your own --model, a
    pretrained --backbone, or else a small network that is trained on the spot. Without DATA, the
    command runs on a sample of Fashion-MNIST.
    """

    own = OwnModel.given(model, model_range, model_classes, model_size, model_normalize)
    collection = splits.labelled(data())
    with watching(to_terminal):
        partition = splits.for_judge(collection, own)
    chosen, pretrained = own_policy(policy), backbone_for(backbone)
    setup = JudgeSetup.of(chosen, partition, own, pretrained, side, epochs)
    task = Probe.of(chosen, partition, setup, op or ())
    with ProgressLine() as progress_line:
        probed = task(partition.load, partial(_with_findings, progress_line, set()))
    concluded = conclusion(probed, task.policy, task.source)
    advice = [remedy.words for remedy in concluded.remedies]
    found = findings.findings(probed, task.source)
    found |= {"conclusion": concluded.sentence, "remedies": advice}
    warn_of_skipped(collection)
    lacking = unmeasured(probed, task.policy, task.source)
    notes = probed.notes + [lacking] * bool(lacking and not op)
    for note in notes + [NO_BACKBONE] * (not (own or pretrained or backbone)):
        typer.echo(note, err=True)
    lines = [concluded.sentence, *(each for each in concluded.reasons if each != lacking)]
    lines += [f"To consider: {each.words}. {each.reason}" for each in concluded.remedies]
    typer.echo(json.dumps(found) if as_json else "\n".join([*lines, "", findings.to_text(found)]))


def _with_findings(progress_line: ProgressLine, printed: set[str], progress: Progress) -> None:
    """Show progress, and print the policy's result and each harmful op as soon as it is known."""
    for name in progress.found.rows if progress.found else ():
        verdict = progress.found.verdict(cell := progress.found.worst(name))
        if name not in printed and (name == OWN or verdict == HARMFUL):
            printed.add(name)
            progress_line.line(f"{title_of(name)} {progress.found.finding(cell)}: {verdict}.")
    progress_line(progress)
