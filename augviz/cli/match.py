"""`augviz match`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from augviz.cli import inputs
from augviz.cli.data_options import DataArgument, opens_data, warn_of_skipped
from augviz.cli.model_options import ProgressLine
from augviz.cli.options import AsJson
from augviz.cli.output import Output
from augviz.data.collection import Collection
from augviz.data.progress import to_terminal, watching
from augviz.data.sources.opening import open_path
from augviz.errors import DataError
from augviz.output import own_files
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.lookup import find_policy
from augviz.policy.policy import to_text as policy_text
from augviz.tuning.match.match import Match, to_text
from augviz.tuning.match.model_check import ModelCheck, partition_for
from augviz.tuning.match.photos import opened_like
from augviz.tuning.match.proposal import Verdicts, verdicts_in
from augviz.tuning.models.backbones import hub
from augviz.tuning.probe.judge_setup import backbone_for


@opens_data
def match(
    data: DataArgument,
    *,
    target: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER",
            help="A few dozen photos from where the model will run. They need no labels.",
        ),
    ],
    policy: Annotated[
        str | None,
        typer.Option(help="The policy to add steps to: a file or a preset. Default: an empty one."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the proposed policy to this file.")
    ] = None,
    probe: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.json",
            help="The output of augviz probe --json. Ops that it found harmful are left out.",
        ),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help=f"A pretrained network, such as {hub.USUAL}, which is then downloaded. It tells "
            "what no op explains, and measures accuracy if the target has class folders.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """It compares light, colour, sharpness, noise and compression, at the policy's size."""
    sources = inputs.policies(policy), inputs.named("the probe", probe), inputs.backbone(backbone)
    datasets = inputs.dataset(data), inputs.dataset(DataArgument(target, None, {}))
    file = output and Output(output, *sources, *datasets, is_earlier=own_files.is_policy)
    verdicts, pretrained = _verdicts(probe) if probe else {}, backbone_for(backbone)
    dataset = data()
    chosen = find_policy(policy) if policy else _empty_policy(dataset)
    with watching(to_terminal):
        other = opened_like(dataset, partial(open_path, target, None))
        found = Match.of(chosen, dataset, other)
    findings = found.findings(chosen, verdicts)
    if pretrained:
        partition = partition_for(dataset, other, found)
        with ProgressLine() as tell:
            check = ModelCheck(found, chosen, verdicts, pretrained, partition.class_names)
            findings |= check(partition.load, tell)
    warn_of_skipped(dataset)
    warn_of_skipped(other)
    hint = f"To learn what no op explains and to measure accuracy, give --backbone {hub.USUAL}."
    for note in found.notes + [hint] * (not backbone):
        typer.echo(note, err=True)
    typer.echo(json.dumps(findings) if as_json else to_text(findings, bool(policy)))
    if file:
        file.write_bytes(policy_text(Policy.from_dict(findings["policy"])).encode())
        typer.echo(f"Wrote {output}", err=True)


def _empty_policy(dataset: Collection) -> Policy:
    """Its ranges hold at one size, which it names unless all the photos have it."""
    size = working_size(empty := Policy.preset("none"), dataset)
    return empty if size == dataset.shared_size else Policy.preset("none", size=list(size))


def _verdicts(path: Path) -> Verdicts:
    try:
        return verdicts_in(json.loads(path.read_bytes()))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise DataError(f"{path} is not the output of augviz probe --json.") from None
