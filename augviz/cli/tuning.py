"""What `augviz probe` and `augviz tune` have in common."""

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
        help=f"A pretrained network on the Hugging Face hub, such as {hub.USUAL}, which is then "
        "downloaded, or its folder. Default: none, and a small network is trained instead.",
    ),
]
Model = Annotated[
    str | None,
    typer.Option(help="Your own judge: a .keras or .onnx file, a SavedModel, or FILE.py:FUNCTION."),
]
ModelNormalize = Annotated[
    str | None,
    typer.Option(metavar="MEAN/STD", help="After the range, which is then 0 1. Or imagenet."),
]
ModelRange = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="BLACK WHITE", help="What the model takes. Default: 0 255."),
]
ModelClasses = Annotated[
    Path | None,
    typer.Option(help="A file with its classes, one a line. Default: the dataset's order."),
]
ModelSize = Annotated[
    tuple[int, int] | None, typer.Option(metavar="HEIGHT WIDTH", help="If it takes any size.")
]
StorageAddress = Annotated[
    str | None,
    typer.Option(
        "--storage",
        metavar="URL",
        envvar="AUGVIZ_STORAGE",
        help="postgresql://user:password@host/database, to share searches between machines. "
        "Default: SQLite in your data folder.",
    ),
]
Side = Annotated[
    int | None,
    typer.Option(
        min=SIDES[0],
        max=SIDES[-1],
        help=f"Of the judge's images. Default: the policy's, or the small network's {USUAL_SIDE}.",
    ),
]
Epochs = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=1000,
        help="Of a training.",
    ),
]

_LOG_SECONDS = 15


class Teller:
    """One line that is written over, or in a log a line now and then."""

    _due = 0.0

    def __call__(self, progress: Progress) -> None:
        if sys.stderr.isatty():
            print(f"\r{progress}\x1b[K", end="", file=sys.stderr, flush=True)
        elif time.monotonic() >= self._due:
            self._due = time.monotonic() + _LOG_SECONDS
            print(progress, file=sys.stderr, flush=True)

    def line(self, text: str) -> None:
        """It stays."""
        print("\r\x1b[K" * sys.stderr.isatty() + text, file=sys.stderr, flush=True)

    def __enter__(self) -> "Teller":
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr)


def own_policy(name: str | None) -> Policy:
    """The app's own has the size of its grid, which says nothing about the user's images."""

    return find_policy(name) if name else changed(find_policy(None), size=None)
