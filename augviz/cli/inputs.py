"""List the files that a command reads, so that its output never overwrites one of them."""

import glob
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from augviz.cli.data_options import DataArgument
from augviz.data.scanning import archives
from augviz.data.scanning.listing import ANNOTATIONS, KNOWN, files_under, kind_of
from augviz.data.scanning.sibling_splits import dataset_around, is_part, other_splits
from augviz.data.sources.opening import OnDisk
from augviz.interop.augmentations import Augmentation
from augviz.interop.own_pipeline import OwnPipeline
from augviz.runtime.bundled import SAMPLES
from augviz.tuning.options import OwnModel

_KINDS = KNOWN | set(archives.KINDS)


class Input(NamedTuple):
    role: str
    """What the file is, for an error message. An example is "the policy itself"."""
    path: Path
    is_named: bool = True
    """False if the file merely lies in a folder that is read, as an earlier output may."""


def named(role: str, *names: str | Path | None) -> Iterator[Input]:
    """The inputs that the user named. A name that is no file, such as a preset's, is harmless."""
    return (Input(role, Path(name)) for name in names if name)


def policies(*names: str | None) -> Iterator[Input]:
    return named("the policy itself", *names)


def dataset(data: DataArgument) -> Iterator[Input]:
    """Every file of the dataset, including other splits and labels that this command skips."""
    yield from named("the dataset itself", data.path, data.images)
    path = data.path or SAMPLES
    for place in ((path, data.images), *other_splits(path, data.images)):
        for file in OnDisk(*place).files():
            if isinstance(file.place, str) and kind_of(file.name) in _KINDS:
                yield Input("a file of the dataset", Path(file.place), is_named=False)
    for root in {dataset_around(each) for each in (data.path, data.images) if each}:
        for other in _labels_in(root) if root else ():
            yield Input("a file of the dataset", other, is_named=False)


def _labels_in(root: Path) -> Iterator[Path]:
    """The label files around a split, such as data.yaml and labels/ when images/train is opened."""
    with suppress(OSError):
        for each in root.iterdir():
            if each.is_dir() and is_part(each.name):
                files = (file for file in files_under(each) if kind_of(file.name) in _KINDS)
                yield from (Path(str(file.place)) for file in files)
            elif kind_of(each.name) in ANNOTATIONS and each.is_file() and each.stat().st_size:
                yield each


def model(own: OwnModel | None, classes: Path | None) -> Iterator[Input]:
    yield from named("the model's list of classes", classes)
    if own:
        # A large ONNX model keeps its weights beside it, as in model.onnx.data.
        parts = own.path.parent.glob(f"{glob.escape(own.path.name)}*")
        is_onnx = own.path.suffix.lower() == ".onnx"
        for path in (own.path, *own.path.rglob("*"), *(parts if is_onnx else ())):
            yield Input("a file of the model", path, is_named=path == own.path)


def backbone(name: str | None) -> Iterator[Input]:
    if name:
        yield from (Input("a file of the backbone", each, False) for each in Path(name).glob("*"))


def pipeline(subject: Augmentation) -> Iterator[Input]:
    """The file of the user's pipeline and those it imports, which only its worker has loaded."""
    if isinstance(subject, OwnPipeline):
        yield from named("source code of the pipeline", *subject.loaded.outline.files)


def loaded_code() -> Iterator[Input]:
    """The source of every loaded module, including the user's ops, objective or model."""
    for module in list(sys.modules.values()):
        if type(module) is ModuleType and isinstance(file := vars(module).get("__file__"), str):
            yield Input("source code that this command runs", Path(file))
