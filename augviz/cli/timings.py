"""`augviz timings`: measure the speed of a policy and of each of its ops."""

import json
from typing import Annotated

import typer

from augviz.cli.data_options import DataArgument, opens_data, warn_of_skipped
from augviz.cli.options import AsJson, PipelineName, PolicyName, subject_for
from augviz.errors import DataError
from augviz.interop.augmentations import pipeline_of
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.scaling import at_side
from augviz.reporting.feed_speed import with_feed
from augviz.sizes import MAX_SIDE
from augviz.timing.devices import find_target
from augviz.timing.measure import measure
from augviz.timing.report import Report


@opens_data
def timings(
    data: DataArgument,
    policy: PolicyName = None,
    pipeline: PipelineName = None,
    batch_size: Annotated[
        int, typer.Option(min=1, help="The number of images in each timed batch.")
    ] = 64,
    size: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=MAX_SIDE,
            help="Time the policy on images with sides of this many pixels. Default: the "
            "policy's own size.",
        ),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(help="The device to time: cpu or gpu. Default: the GPU, if there is one."),
    ] = None,
    model_rate: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            help="How many images a second your model trains on. The result then says whether "
            "augmentation can keep up with it.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    collection = data()

    chosen, collection = subject_for(collection, policy, pipeline)
    if size and not isinstance(chosen, Policy):
        raise DataError("--size is for a policy. A pipeline gets the photos as they are.")
    if size and isinstance(chosen, Policy):
        chosen = at_side(chosen, working_size(chosen, collection), size)
    with (target := find_target(device)).in_use():
        subject = pipeline_of(chosen, collection)
    report = measure(subject, collection, batch_size=batch_size, target=target, with_files=True)
    report = with_feed(report, chosen, collection)
    warn_of_skipped(collection)
    if as_json:
        verdict = {"starves": report.starves(model_rate)} if model_rate else {}
        typer.echo(json.dumps(report.to_dict() | verdict, indent=2))
    else:
        typer.echo(_table(report) + (f"\n{report.verdict(model_rate)}" if model_rate else ""))


def _table(report: Report) -> str:
    lines = [
        f"{report.device}; batches of {report.batch_size} at {report.size}",
        "",
        f"{'ms a batch':24}{'median':>8}{'middle half':>20}{'over baseline':>16}",
    ]
    for row in (*report.files, *report.rows):
        name = "  " + row.name.partition("/")[2] if row.kind == "inner" else row.name
        spread = f"{row.low_ms:.2f} to {row.high_ms:.2f}"
        own = "" if row.kind == "file" else f"{row.own_ms:16.2f}"
        lines.append(f"{name:24}{row.median_ms:8.2f}{spread:>20}{own}")
    speed = f"{report.images_per_second:,.0f} images a second."
    speed += f" The first batch took {report.compile_ms / 1000:.1f} s longer."
    if report.is_on_gpu:
        speed += f" Transfer adds {report.transfer_ms:.2f} ms a batch."
    feed = f"The whole feed, from the files: {report.delivered:,.0f} images a second."
    return "\n".join([*lines, "", speed, feed, report.limit, report.method])
