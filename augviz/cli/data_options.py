"""The DATA argument, and the options that say how to read it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from augviz.data.collection import Collection
from augviz.data.layouts import LAYOUTS
from augviz.data.options import ALLOWED, Options
from augviz.data.progress import to_terminal, watching
from augviz.data.sources.opening import open_path
from augviz.errors import DataError, shorten

_HELP = {
    "layout": (
        f"How the dataset's files are arranged. One of {', '.join(LAYOUTS)}. Default: "
        "augviz recognises the layout."
    ),
    "split": ("Use only the images of this split, such as train or val."),
    "labels_from": ("The file, folder or column to read labels from, if the dataset has several."),
    "splits_from": (
        "The folder to read split lists such as train.txt from, if the dataset has several."
    ),
    "masks": (
        "Where the masks are: their folder, or the suffix of their file names. Give "
        "none to read no masks."
    ),
    "mask_values": (
        "Whether the grey values of a mask are class indices already, or tones that "
        "augviz should number as classes."
    ),
    "box_format": ("What the four numbers of a box mean, for boxes in a table or in records."),
    "label_frame": (
        "For photos with an EXIF rotation, whether the labels were drawn on the upright "
        "photo or on the pixels as they are stored."
    ),
    "bands": (
        "The bands (channels) of a multispectral image to keep, counted from 0. Default: all bands."
    ),
    "shown_bands": (
        "The three bands to display as red, green and blue, or one band to display as "
        "grey. Default: the first bands."
    ),
    "fourth_band": (
        "What the last band of a four-band image holds: transparency, or data such as infrared."
    ),
}


@dataclass(frozen=True)
class DataArgument:
    """The dataset that a command was given, with its options. Call this object to open it."""

    path: Path | None
    images: Path | None
    given: dict[str, Any]

    def __call__(self) -> Collection:
        options = {key: _bands(v) if "bands" in key and v else v for key, v in self.given.items()}
        with watching(to_terminal):
            return open_path(self.path, self.images, Options.of(options))


def _option(name: str, kind: Any, help: str, metavar: str | None = None) -> inspect.Parameter:
    annotation = Annotated[kind | None, typer.Option(help=help, metavar=metavar)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


_OPTIONS = [
    _option("images", Path, "The folder of images, if the annotation file does not lead to it."),
    *(
        _option(
            name, str, help, "2,1,0" if "bands" in name else "|".join(ALLOWED.get(name, ())) or None
        )
        for name, help in _HELP.items()
    ),
    _option(
        "value_range",
        tuple[float, float],
        "The values that mean black and white in 16-bit and float images. Default: "
        "augviz estimates them from the images.",
        "BLACK WHITE",
    ),
]


def opens_data(command: Callable[..., None]) -> Callable[..., None]:
    """Add DATA and the reading options to a command, whose `data` then gets a `DataArgument`."""
    signature = inspect.signature(command)
    argument = Annotated[
        Path | None,
        typer.Argument(
            help="The dataset: an image, a folder, an archive, an annotation file, or a file of "
            "arrays or records. Default: the built-in samples."
        ),
    ]
    own = [
        each.replace(annotation=argument, default=None) if each.name == "data" else each
        for each in signature.parameters.values()
    ]

    @wraps(command)
    def run(data: Path | None, **arguments: Any) -> None:
        given = {each.name: arguments.pop(each.name) for each in _OPTIONS}
        command(data=DataArgument(data, given.pop("images"), given), **arguments)

    run.__signature__ = signature.replace(parameters=own + _OPTIONS)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in own + _OPTIONS}
    return run


def _bands(text: str) -> list[int]:
    try:
        return list(map(int, text.replace(",", " ").split()))
    except ValueError:
        raise DataError(f"Give bands as numbers, such as 2,1,0; got {shorten(text)}.") from None


def warn_of_skipped(collection: Collection) -> None:
    """Print the guesses that were made in reading the dataset, and the skipped files."""
    for notice in [*collection.open_choices, *collection.notices]:
        typer.echo(notice, err=True)
    for name, reason in collection.skipped.items():
        typer.echo(f"Skipped {name}: {reason}.", err=True)
