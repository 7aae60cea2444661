"""The argument and the options that say which data to open, and how."""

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

_DATA = "An image, folder, archive, annotation file, or file of arrays or records."
_WORDS = {
    "layout": f"One of {', '.join(LAYOUTS)}. Default: recognised.",
    "split": "Only the images of this split.",
    "labels_from": "The file, folder or column of labels, where there are several.",
    "splits_from": "The folder of lists such as train.txt, where there are several.",
    "masks": "The masks' folder or suffix, or none.",
    "mask_values": "Whether a mask's greys are class indices, or tones to be numbered.",
    "box_format": "Of the boxes in a table or in records.",
    "label_frame": "Whether labels were drawn on the upright photo or on the stored one.",
    "bands": "The bands to keep, counted from 0. Default: all.",
    "shown_bands": "The three bands to show, or one. Default: the first.",
    "fourth_band": "What the last of four bands is.",
}


@dataclass(frozen=True)
class Open:
    """The data that a command was given. Calling this opens it."""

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
    _option("images", Path, "The images' folder, if the annotations do not lead to it."),
    *(
        _option(
            name, str, help, "2,1,0" if "bands" in name else "|".join(ALLOWED.get(name, ())) or None
        )
        for name, help in _WORDS.items()
    ),
    _option(
        "value_range",
        tuple[float, float],
        "Of 16-bit and float images. Default: found from them.",
        "BLACK WHITE",
    ),
]


def opens_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command DATA and the options for it. Its own `data` is then an `Open`."""
    signature = inspect.signature(command)
    argument = Annotated[Path | None, typer.Argument(help=f"{_DATA} Default: the samples.")]
    own = [
        each.replace(annotation=argument, default=None) if each.name == "data" else each
        for each in signature.parameters.values()
    ]

    @wraps(command)
    def run(data: Path | None, **arguments: Any) -> None:
        given = {each.name: arguments.pop(each.name) for each in _OPTIONS}
        command(data=Open(data, given.pop("images"), given), **arguments)

    run.__signature__ = signature.replace(parameters=own + _OPTIONS)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in own + _OPTIONS}
    return run


def _bands(text: str) -> list[int]:
    try:
        return list(map(int, text.replace(",", " ").split()))
    except ValueError:
        raise DataError(f"Give bands as numbers, such as 2,1,0; got {shorten(text)}.") from None


def warn_of_skipped(collection: Collection) -> None:
    for notice in [*collection.open_choices, *collection.notices]:
        typer.echo(notice, err=True)
    for name, reason in collection.skipped.items():
        typer.echo(f"Skipped {name}: {reason}.", err=True)
