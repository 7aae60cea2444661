"""`augviz audit`: count the spoilt outputs of a policy over a whole dataset."""

import json
import signal
import threading
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from augviz.cli import inputs
from augviz.cli.data_options import DataArgument, opens_data, warn_of_skipped
from augviz.cli.model_options import (
    Model,
    ModelClasses,
    ModelNormalize,
    ModelRange,
    ModelSize,
    ProgressLine,
)
from augviz.cli.options import AsJson, PipelineName, PolicyName, TrainingStep, subject_for
from augviz.cli.output import Output
from augviz.data.collection import Collection
from augviz.data.progress import to_terminal
from augviz.debugging import flags
from augviz.debugging.audit import results
from augviz.debugging.audit.run import Audit, Scope
from augviz.debugging.class_confidence import ClassConfidence
from augviz.errors import DataError
from augviz.interop.augmentations import Augmentation, pipeline_of
from augviz.output import own_files
from augviz.policy import Policy
from augviz.policy.editing import without_mixes
from augviz.tuning.options import OwnModel
from augviz.tuning.probe.judge_setup import JudgeSetup, backbone_for
from augviz.tuning.splits import splits


@opens_data
def audit(
    data: DataArgument,
    policy: PolicyName = None,
    pipeline: PipelineName = None,
    draws: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10**9,
            help="How many times each image is augmented, each time as in a new epoch. Default: "
            "enough times to make 2,000 outputs in all.",
        ),
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(
            min=1, help="Audit only this many images, chosen at random. Default: all images."
        ),
    ] = None,
    seed: Annotated[
        int,
        typer.Option(
            min=0,
            max=2**63 - 1,
            help="The random seed, which decides the images that are picked and how they are "
            "augmented.",
        ),
    ] = 0,
    step: TrainingStep = 0,
    threshold: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FLAG=SHARE",
            help="Change the point at which an output is flagged. For example, mostly_fill=0.3 "
            "flags an output once 30% of it is fill. Repeat the option for more flags.",
        ),
    ] = None,
    fail_above: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[FLAG=]SHARE",
            help="Exit with status 1 if more than this share of the outputs has a fault, as in "
            "0.01 or 1%. To limit a single flag, name it, as in blank=1%.",
        ),
    ] = None,
    unmixed: Annotated[
        bool,
        typer.Option(
            "--unmixed",
            help="Switch off the steps that mix images, such as mixup. Mixing a spoilt image "
            "with a good one can hide the fault.",
        ),
    ] = False,
    backbone: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A pretrained network, given as in `augviz probe`, that judges whether each "
            "output still looks like its class. Without this or --model, class_lost is not "
            "measured.",
        ),
    ] = None,
    model: Model = None,
    model_range: ModelRange = None,
    model_normalize: ModelNormalize = None,
    model_classes: ModelClasses = None,
    model_size: ModelSize = None,
    as_json: AsJson = False,
    csv: Annotated[
        Path | None, typer.Option(help="Also write the results to this CSV file.")
    ] = None,
) -> None:
    """An output can raise these flags: mostly_fill, blown_out, crushed, blank, object_lost,
    class_lost and unchanged. Every flag except unchanged counts as a fault.

    Press Ctrl+C to stop early and see the results so far.
    """

    thresholds = flags.thresholds(flags.read_shares(threshold or (), "--threshold"))
    most = _limits(fail_above or [])
    if unmixed and pipeline:
        raise DataError(
            "--unmixed is for a policy. Your own pipeline always runs as it is written."
        )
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
        class_confidence=_class_confidence(chosen, collection, own, backbone)
        if own or backbone
        else None,
    )
    if table:
        table.require_apart()  # Check again, now that the model's code is loaded.
    _run_until_interrupted(running)
    found = results.results(running)
    warn_of_skipped(collection)
    remarks = found["lint"] + found["notes"]
    if running.pipeline.partners:
        remarks.append(
            "Mixing two images can hide a fault in either. Add --unmixed to count those too."
        )
    for line in remarks:
        typer.echo(line, err=True)
    try:
        typer.echo(json.dumps(found, indent=2) if as_json else results.to_text(found))
    finally:  # Write the CSV file even if a reader such as `head` has closed the pipe.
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
    """Parse --fail-above. A bare 1 is refused: if 1% was meant, the limit could never be hit."""
    for text in texts:
        (share,) = flags.read_shares([text], "--fail-above", unnamed="faulty").values()
        if share == 1 and not text.strip().endswith("%"):
            raise DataError(f"--fail-above {text} could mean 1% or 100%. Write the one you mean.")
    return flags.read_shares(texts, "--fail-above", unnamed="faulty")


def _class_confidence(
    subject: Augmentation, collection: Collection, own: OwnModel | None, backbone: str | None
) -> ClassConfidence:
    policy = subject if isinstance(subject, Policy) else Policy.preset("none")
    partition = splits.for_judge(collection, own)
    if not partition.class_names:
        raise DataError("A judge for an audit needs images that have a class each.")
    with ProgressLine() as progress_line:
        setup = JudgeSetup.of(policy, partition, own, None if own else backbone_for(backbone))
        cast = setup(partition.load, progress_line)
    judge = cast.judge
    assert judge
    typer.echo(
        f"Judge: {cast.description} It is right on {cast.measure.baseline.score:.0%}.", err=True
    )
    return ClassConfidence(cast.name, judge, collection.photos)


def _run_until_interrupted(running: Audit) -> None:
    """Run the audit. Ctrl+C stops it between two batches, so that the counts stay consistent."""

    def report(is_last: bool) -> None:
        done = running.flag_counts.whole.samples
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
