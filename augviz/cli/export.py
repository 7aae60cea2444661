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
        tuple[int, int],
        typer.Option(metavar="HEIGHT WIDTH", help="Of the images, if the policy has no size."),
    ] = (224, 224),
    num_classes: Annotated[int | None, typer.Option(help="In place of the policy's own.")] = None,
    channels: Annotated[int, typer.Option(help="Of a graph's images: 3 or 1.")] = 3,
    batch_size: Annotated[int, typer.Option(min=1, max=4096, help="Of StableHLO.")] = 64,
    device: Annotated[
        Literal["cpu", "gpu"],
        typer.Option(case_sensitive=False, help="Whose schedule a graph has. Either runs on both."),
    ] = "cpu",
) -> None:
    """Write a policy as a graph that runs without augviz, or as code."""
    if to == "savedmodel" and output is None:
        raise DataError("A SavedModel is a folder. Name it with -o.")
    if output and policy and output.resolve() == Path(policy).resolve() and output.is_file():
        raise DataError(f"{output} is the policy itself. Choose another name with -o.")
    if channels not in (1, 3):
        raise DataError(f"--channels must be 3 or 1; got {channels}.")
    if not all(1 <= side <= MAX_SIDE for side in size):
        raise DataError(f"--size takes sides from 1 to {MAX_SIDE}; got {Size(*size)}.")

    from augviz.export import targets
    from augviz.export.graphs import Shape
    from augviz.policy.lookup import find_policy
    from augviz.policy.policy import changed

    chosen = find_policy(policy)
    chosen = chosen if num_classes is None else changed(chosen, num_classes=num_classes)
    shape = Shape(Size(*size), channels, batch_size, for_gpu=device == "gpu")
    if output is None:
        typer.echo(targets.TEXTS[to](chosen, shape), nl=False)
    else:
        with writing(output):
            targets.write(chosen, to, shape, output)
    for line in targets.remarks(chosen, to, shape) + [f"Wrote {output}"] * bool(output):
        typer.echo(line, err=True)
