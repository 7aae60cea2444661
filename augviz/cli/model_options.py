"""The options and the progress line of the commands that use or train a model."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from augviz.policy import Policy
from augviz.policy.lookup import find_policy
from augviz.policy.policy import changed
from augviz.tuning.models.backbones import hub
from augviz.tuning.options import SIDES, USUAL_SIDE
from augviz.tuning.progress import Progress

Backbone = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A pretrained network to build on: its name on the Hugging Face hub, such as "
        f"{hub.USUAL}, or a folder that holds it. A name is downloaded. Default: a small "
        "network is trained from scratch instead.",
    ),
]
Model = Annotated[
    str | None,
    typer.Option(
        help="Your own trained model, to judge the augmented images with: a .keras or .onnx "
        "file, a SavedModel folder, or FILE.py:FUNCTION. It is a classifier, or for the probe also "
        "a detector or a segmenter."
    ),
]
ModelNormalize = Annotated[
    str | None,
    typer.Option(
        metavar="MEAN/STD",
        help="The normalisation that --model expects: imagenet, or means and standard "
        "deviations as in 0.5/0.5 or 0.49,0.48,0.45/0.25,0.24,0.26. It is applied after "
        "--model-range, whose default then becomes 0 1.",
    ),
]
ModelRange = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="BLACK WHITE",
        help="The pixel values that --model expects for black and for white, such as -1 1. "
        "Default: 0 255.",
    ),
]
ModelClasses = Annotated[
    Path | None,
    typer.Option(
        help="A text file with the class names of --model, one on each line, in the order of "
        "its outputs. Default: the dataset's classes, in the dataset's order."
    ),
]
ModelSize = Annotated[
    tuple[int, int] | None,
    typer.Option(
        metavar="HEIGHT WIDTH",
        help="The height and width of the images to give to --model. Use this if the model "
        "has no fixed input size.",
    ),
]
StorageAddress = Annotated[
    str | None,
    typer.Option(
        "--storage",
        metavar="URL",
        envvar="AUGVIZ_STORAGE",
        help="The database that stores searches. To share a search between machines, give "
        "postgresql://user:password@host/database. Default: an SQLite file in your user "
        "data folder.",
    ),
]
Side = Annotated[
    int | None,
    typer.Option(
        min=SIDES[0],
        max=SIDES[-1],
        help="The side, in pixels, of the images that the network sees. Default: the "
        f"policy's size, or {USUAL_SIDE} for the small network.",
    ),
]
Epochs = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=1000,
        help="How many epochs each network is trained for. Default: a number that suits the "
        "size of the dataset.",
    ),
]

_LOG_SECONDS = 15


class ProgressLine:
    """Shows progress on one line that a terminal overwrites. A log gets a line now and then."""

    _due = 0.0

    def __call__(self, progress: Progress) -> None:
        if sys.stderr.isatty():
            print(f"\r{progress}\x1b[K", end="", file=sys.stderr, flush=True)
        elif time.monotonic() >= self._due:
            self._due = time.monotonic() + _LOG_SECONDS
            print(progress, file=sys.stderr, flush=True)

    def line(self, text: str) -> None:
        """Print a line that later progress does not overwrite."""
        print("\r\x1b[K" * sys.stderr.isatty() + text, file=sys.stderr, flush=True)

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr)


def own_policy(name: str | None) -> Policy:
    """The named policy, or else the app's default without its size, which is only for display."""

    return find_policy(name) if name else changed(find_policy(None), size=None)
