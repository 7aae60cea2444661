"""The options and messages that the commands have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from augviz.data.collection import Collection
from augviz.data.layouts import LAYOUTS
from augviz.data.opening import open_path
from augviz.data.options import Options
from augviz.data.progress import to_terminal, watching
from augviz.errors import DataError
from augviz.interop.own import OwnPipeline
from augviz.interop.subjects import Subject
from augviz.pipeline.from_policy.defaults import opening_policy, suiting
from augviz.policy import Policy
from augviz.policy.lookup import find_policy

Data = Annotated[
    Path | None,
    typer.Argument(
        help="An image, folder, zip, NumPy file or annotation file. Default: the samples."
    ),
]
Images = Annotated[
    Path | None, typer.Option(help="The images' folder, if the annotations do not lead to it.")
]
Layout = Annotated[
    str | None,
    typer.Option(help=f"One of {', '.join(LAYOUTS)}. Default: recognised."),
]
ValueRange = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="BLACK WHITE", help="Of 16-bit and float images. Default: their own."),
]
LabelFrame = Annotated[
    str, typer.Option(help="Whether labels were drawn on the upright or the stored photo.")
]
TrainingStep = Annotated[int, typer.Option(min=0, max=2**53, help="For flow_pair's schedules.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
PolicyName = Annotated[
    str | None,
    typer.Option(
        "--policy", help="A policy file, a preset or a timm string. Default: the app's own."
    ),
]
PipelineName = Annotated[
    str | None,
    typer.Option(
        "--pipeline",
        metavar="FILE.py:NAME",
        help="Your own transforms, in place of a policy. This runs that file.",
    ),
]


def open_data(data: Path | None, images: Path | None, *options: Any) -> Collection:

    with watching(to_terminal):
        return open_path(data, images, Options(*options))


def policy_for(collection: Collection, name: str | None) -> tuple[Policy, Collection]:
    """The policy that is named, or else the app's; and the data, or samples that suit it."""

    policy = find_policy(name) if name else opening_policy(collection)
    return policy, suiting(policy, collection)


def subject_for(
    collection: Collection, policy: str | None, pipeline: str | None
) -> tuple[Subject, Collection]:
    if pipeline and policy:
        raise DataError("Give --policy or --pipeline, not both.")
    if pipeline:
        return OwnPipeline.open(pipeline, collection), collection
    return policy_for(collection, policy)


def warn_of_skipped(collection: Collection) -> None:
    for notice in collection.notices:
        typer.echo(notice, err=True)
    for name, reason in collection.skipped.items():
        typer.echo(f"Skipped {name}: {reason}.", err=True)


def require_writable(path: Path) -> None:
    """For a file that is written only after long work."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise DataError(f"Cannot write {path}: it must be a file in a folder that exists.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from None
