"""`augviz export`: write a policy as code or as a graph."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from augviz.cli import inputs
from augviz.cli.options import PolicyName
from augviz.cli.output import Output
from augviz.cli.terminal import print_file
from augviz.errors import DataError, unknown
from augviz.export import files
from augviz.export.catalogue import EXPORTS
from augviz.export.graphs import Signature
from augviz.export.snippets import Context
from augviz.policy.lookup import find_policy
from augviz.policy.policy import changed
from augviz.sizes import MAX_SIDE, Size
from augviz.text import listed


def export(
    to: Annotated[
        str,
        typer.Option(
            metavar="FORMAT", help=f"The format to export to. One of {', '.join(EXPORTS)}."
        ),
    ],
    policy: PolicyName = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The file to write, or the folder for a SavedModel. Default: print the result.",
        ),
    ] = None,
    size: Annotated[
        tuple[int, int] | None,
        typer.Option(
            metavar="HEIGHT WIDTH",
            help="The height and width of the input images. It is used if the policy has no "
            "source_size.",
        ),
    ] = None,
    num_classes: Annotated[
        int | None,
        typer.Option(help="The number of classes, which overrides the policy's num_classes."),
    ] = None,
    channels: Annotated[
        int,
        typer.Option(
            min=1,
            max=1024,
            help="The number of channels in the images that an exported graph takes.",
        ),
    ] = 3,
    batch_size: Annotated[
        int,
        typer.Option(
            min=1,
            max=4096,
            help="The batch size of a StableHLO graph, which is fixed when it is exported.",
        ),
    ] = 64,
    device: Annotated[
        Literal["cpu", "gpu"],
        typer.Option(
            case_sensitive=False,
            help="The device to optimise an exported graph for: cpu or gpu. The graph runs on "
            "both, whichever you choose.",
        ),
    ] = "cpu",
    masks: Annotated[
        bool,
        typer.Option("--masks", help="Make the export take a segmentation mask with each image."),
    ] = False,
    boxes: Annotated[
        int,
        typer.Option(
            min=0, max=1024, help="Make the export take this many bounding boxes with each image."
        ),
    ] = 0,
    evaluation: Annotated[
        bool,
        typer.Option(
            "--evaluation",
            help="Export a graph for evaluation. It runs only the fixed steps, such as resizing "
            "and normalising.",
        ),
    ] = False,
) -> None:
    if not (wanted := EXPORTS.get(to.lower())):
        raise DataError(f"--to has an {unknown('format', to, EXPORTS)}")
    graph = wanted.graph
    if graph and graph.folder and output is None:
        raise DataError(f"A {wanted.title} is a folder. Name it with -o.")
    is_folder = bool(graph and graph.folder)
    if output and is_folder:
        files.require_replaceable(output)
    written = Output(output, inputs.policies(policy), is_folder=is_folder) if output else None
    if evaluation and not graph:
        graphs = [name for name, each in EXPORTS.items() if each.graph]
        raise DataError(f"--evaluation is for {listed(graphs)}.")
    if (masks or boxes) and not (graph or wanted.is_translation):
        raise DataError(f"--to {to} carries any labels as it is. Leave out --masks and --boxes.")
    if size and not all(1 <= side <= MAX_SIDE for side in size):
        raise DataError(f"--size takes sides from 1 to {MAX_SIDE}; got {Size(*size)}.")

    chosen = find_policy(policy)
    chosen = chosen if num_classes is None else changed(chosen, num_classes=num_classes)
    if size and not chosen.start_size:
        chosen = changed(chosen, source_size=list(size))
    sides = chosen.source_size or Size(*(size or chosen.start_size or (224, 224)))
    signature = Signature(
        sides, channels, batch_size, device == "gpu", not evaluation, masks, boxes
    )
    if written and graph and graph.folder:
        written.write(files.saving(partial(graph.folder, chosen, signature)))
    else:
        if graph and graph.text:
            text = graph.text(chosen, signature)
        else:
            text = wanted.program(
                chosen, Context(sides, 7, masks=masks, boxes=boxes, channels=channels)
            )
        if written:
            written.write_bytes(text.encode())
        else:
            print_file(text)
    for line in graph.remarks(chosen, signature) if graph else wanted.gaps(chosen):
        typer.echo(line, err=True)
    if output:
        typer.echo(f"Wrote {output}", err=True)
