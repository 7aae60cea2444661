"""`augviz audit`."""

import json
import signal
import threading
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from augviz.cli import inputs
from augviz.cli.output import Output
from augviz.cli.reading import Open, opens_data, warn_of_skipped
from augviz.cli.shared import (
    AsJson,
    PipelineName,
    PolicyName,
    TrainingStep,
    subject_for,
)
from augviz.cli.tuning import Model, ModelClasses, ModelNormalize, ModelRange, ModelSize, Teller
from augviz.data.collection import Collection
from augviz.data.progress import to_terminal
from augviz.debugging import flags
from augviz.debugging.audit import results
from augviz.debugging.audit.run import Audit, Scope
from augviz.debugging.recogniser import Recogniser
from augviz.errors import DataError
from augviz.interop.subjects import Subject, pipeline_of
from augviz.output import own_files
from augviz.policy import Policy
from augviz.policy.editing import without_mixes
from augviz.tuning.options import OwnModel
from augviz.tuning.probe.judge_setup import JudgeSetup, backbone_for
from augviz.tuning.splits import splits


@opens_data
def audit(
    data: Open,
    policy: PolicyName = None,
    pipeline: PipelineName = None,
    draws: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help="Epochs an image. Default: enough for 2,000 outputs."),
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Take this many images at random. Default: all.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, help="Picks images and draws.")] = 0,
    step: TrainingStep = 0,
    threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="FLAG=SHARE", help="Where a flag is raised, such as mostly_fill=0.3."),
    ] = None,
    fail_above: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[FLAG=]SHARE",
            help="Exit 1 if more than this share of outputs has a fault, or has that flag.",
        ),
    ] = None,
    unmixed: Annotated[
        bool, typer.Option("--unmixed", help="Switch mixes off, since they dilute a fault.")
    ] = False,
    backbone: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A judge for class_lost, as in probe. Default: no judge."
        ),
    ] = None,
    model: Model = None,
    model_range: ModelRange = None,
    model_normalize: ModelNormalize = None,
    model_classes: ModelClasses = None,
    model_size: ModelSize = None,
    as_json: AsJson = False,
    csv: Annotated[Path | None, typer.Option(help="Also write the results to this file.")] = None,
) -> None:
    """Ctrl+C reports the outputs so far.

    The flags are mostly_fill, blown_out, crushed, blank, object_lost, class_lost and unchanged.
    All but the last are faults.
    """

    thresholds = flags.thresholds(flags.read_shares(threshold or (), "--threshold"))
    most = _limits(fail_above or [])
    if unmixed and pipeline:
        raise DataError("--unmixed is for a policy. A pipeline runs as its file has it.")
    own = OwnModel.given(model, model_range, model_classes, model_size, model_normalize)
    if "class_lost" in most and not (own or backbone):
        raise DataError("class_lost needs a judge. Give --backbone or --model.")
    table = csv and Output(
        csv,
        inputs.policies(policy),
        inputs.model(own, model_classes),
        inputs.backbone(backbone),
        inputs.dataset(data),
        option="--csv",
        is_earlier=own_files.is_audit_table,
    )

    chosen, collection = subject_for(data(), policy, pipeline)
    if table:
        table.require_apart(inputs.pipeline(chosen))
    chosen = without_mixes(chosen) if unmixed and isinstance(chosen, Policy) else chosen
    running = Audit(
        pipeline_of(chosen, collection),
        collection,
        Scope(seed, sample, draws, thresholds, step),
        recogniser=_recogniser(chosen, collection, own, backbone) if own or backbone else None,
    )
    if table:
        table.require_apart()  # the model's code is loaded by now
    _run_until_interrupted(running)
    found = results.results(running)
    warn_of_skipped(collection)
    remarks = found["lint"] + found["notes"]
    if running.pipeline.partners:
        remarks.append("A mix dilutes a fault of either image. --unmixed counts those in full.")
    for line in remarks:
        typer.echo(line, err=True)
    try:
        typer.echo(json.dumps(found, indent=2) if as_json else results.to_text(found))
    finally:  # the table is wanted even if a reader such as `head` has closed the pipe
        if table and not running.is_complete and table.path.is_file():
            typer.echo(f"{csv} is left as it was, since this audit did not finish.", err=True)
        elif table:
            table.write_bytes(results.to_csv(found).encode("utf-8-sig", errors="replace"))
    failures = [
        f"Failed: {name} is {share:.2%} of outputs, above {limit:.2%}."
        for name, limit in most.items()
        if (share := results.share_of(found, name)) > limit
    ]
    for name in (each for each in found["unmeasured"] if each in most):
        lack = "no box, mask or keypoint was judged" if name == "object_lost" else "is not measured"
        failures.append(f"Failed: {name} has a limit, and {lack}.")
    for line in failures:
        typer.echo(line, err=True)
    raise typer.Exit(int(bool(failures)) if running.is_complete else 130)


def _limits(texts: list[str]) -> dict[str, float]:
    """A bare 1 is refused, since whoever means 1% would get a check that can never fail."""
    for text in texts:
        (share,) = flags.read_shares([text], "--fail-above", unnamed="faulty").values()
        if share == 1 and not text.strip().endswith("%"):
            raise DataError(f"--fail-above {text} could mean 1% or 100%. Write the one you mean.")
    return flags.read_shares(texts, "--fail-above", unnamed="faulty")


def _recogniser(
    subject: Subject, collection: Collection, own: OwnModel | None, backbone: str | None
) -> Recogniser:
    policy = subject if isinstance(subject, Policy) else Policy.preset("none")
    partition = splits.for_judge(collection, own)
    if not partition.class_names:
        raise DataError("A judge for an audit needs images that have a class each.")
    with Teller() as tell:
        setup = JudgeSetup.of(policy, partition, own, None if own else backbone_for(backbone))
        cast = setup(partition.load, tell)
    judge = cast.judge
    assert judge
    typer.echo(
        f"Judge: {cast.description} It is right on {cast.measure.baseline.score:.0%}.", err=True
    )
    return Recogniser(cast.name, judge, collection.photos)


def _run_until_interrupted(running: Audit) -> None:
    """Ctrl+C takes effect between two batches, so that the counts agree with each other."""

    def report(is_last: bool) -> None:
        done = running.tally.whole.samples
        to_terminal(f"Auditing: {done:,} of {running.planned:,} outputs", float(is_last))

    def stop_soon(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, usual)

    stop, usual = threading.Event(), signal.signal(signal.SIGINT, stop_soon)
    try:
        for _ in takewhile(lambda _: not stop.is_set(), running.run()):
            report(is_last=False)
    finally:
        signal.signal(signal.SIGINT, usual)
    report(is_last=True)
