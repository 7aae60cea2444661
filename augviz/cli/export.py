"""`augviz export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from augviz.cli.shared import PolicyName, writing
from augviz.errors import DataError
from augviz.sizes import MAX_SIDE, Size

Target = Literal["savedmodel", "stablehlo", "python", "torchvision", "albumentations"]


def export(
    to: Annotated[Target, typer.Option(case_sensitive=False, help="The format.")],
    policy: PolicyName = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file, or a SavedModel's folder. Default: print."),
    ] = None,
    size: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="HEIGHT WIDTH", help="If the policy has none. Default: 224 224."),
    ] = None,
    num_classes: Annotated[int | None, typer.Option(help="In place of the policy's own.")] = None,
    channels: Annotated[int, typer.Option(help="Of a graph's images: 3 or 1.")] = 3,
    batch_size: Annotated[int, typer.Option(min=1, max=4096, help="Of StableHLO.")] = 64,
    device: Annotated[
        Literal["cpu", "gpu"],
        typer.Option(case_sensitive=False, help="Whose schedule a graph has. Either runs on both."),
    ] = "cpu",
    evaluation: Annotated[
        bool, typer.Option("--evaluation", help="A graph of the fixed steps alone.")
    ] = False,
) -> None:
    """Write a policy as a graph that runs without augviz, or as code."""
    if to == "savedmodel" and output is None:
        raise DataError("A SavedModel is a folder. Name it with -o.")
    if output and policy and output.resolve() == Path(policy).resolve() and output.is_file():
        raise DataError(f"{output} is the policy itself. Choose another name with -o.")
    if channels not in (1, 3):
        raise DataError(f"--channels must be 3 or 1; got {channels}.")
    if evaluation and to not in ("savedmodel", "stablehlo"):
        raise DataError("--evaluation is for savedmodel and stablehlo.")
    if size and not all(1 <= side <= MAX_SIDE for side in size):
        raise DataError(f"--size takes sides from 1 to {MAX_SIDE}; got {Size(*size)}.")

    from augviz.export import targets
    from augviz.export.graphs import Shape
    from augviz.policy.lookup import find_policy
    from augviz.policy.policy import changed, source_size

    chosen = find_policy(policy)
    chosen = chosen if num_classes is None else changed(chosen, num_classes=num_classes)
    if size and not source_size(chosen):
        chosen = changed(chosen, source_size=list(size))
    sides = source_size(chosen) or Size(224, 224)
    shape = Shape(sides, channels, batch_size, device == "gpu", training=not evaluation)
    if output is None:
        typer.echo(targets.TEXTS[to](chosen, shape), nl=False)
    else:
        with writing(output):
            targets.write(chosen, to, shape, output)
    for line in targets.remarks(chosen, to, shape) + [f"Wrote {output}"] * bool(output):
        typer.echo(line, err=True)
