"""One reader for each dataset layout, such as COCO, YOLO or class folders.

A reader is a function that takes the dataset's `FileTree` and returns an `Index`, or None if the
files are not in its layout. To add a layout, write a module with a `read` function and list
it in `LAYOUTS`. Tools that label by class name can build on `named_labels`, and formats with
a record for each image on `records`.

Libraries parse the containers, such as JSON and Parquet. The entries are interpreted here, because
reading must work inside archives and uploads, fetch any one image on demand, and name each bad
file.
"""

from collections.abc import Callable
from typing import NamedTuple

from augviz.data.layouts import (
    arrays,
    coco,
    cvat,
    deeplabcut,
    dota,
    flow,
    folders,
    json_lines,
    label_studio,
    labelme,
    paired,
    parquet,
    table,
    tfrecords,
    via,
    voc,
    webdataset,
    yolo,
)
from augviz.data.metadata.index import Index
from augviz.data.scanning.tree import FileTree


class Layout(NamedTuple):
    """A layout's title, its reader, and a phrase for errors that says what files it `needs`."""

    title: str
    read: Callable[[FileTree], Index | None]
    needs: str
    kinds: tuple[str, ...] = ()
    """The suffixes of the files that a user can name to open a dataset of this layout."""


_YAML = (".yaml", ".yml")
LAYOUTS = {
    "flow": Layout("Optical flow", flow.read, "two frames for each .flo, PFM or PNG file of flow"),
    "coco": Layout("COCO", coco.read, "a JSON file with 'images' and 'annotations'", (".json",)),
    "cvat": Layout("CVAT", cvat.read, "an XML file of <annotations>", (".xml",)),
    "voc": Layout("Pascal VOC", voc.read, "XML annotations or SegmentationClass", (".xml",)),
    "dota": Layout(
        "DOTA", dota.read, "a text file of corners and classes for each image", (".txt",)
    ),
    "yolo": Layout(
        "YOLO", yolo.read, "a text file of numbers named after each image", (*_YAML, ".txt")
    ),
    "labelme": Layout(
        "LabelMe", labelme.read, "a JSON file of 'shapes' for each image", (".json",)
    ),
    "label-studio": Layout("Label Studio", label_studio.read, "a JSON list of tasks", (".json",)),
    "via": Layout(
        "VGG Image Annotator", via.read, "a JSON or CSV file of regions", (".json", ".csv", ".tsv")
    ),
    "deeplabcut": Layout(
        "DeepLabCut", deeplabcut.read, "a CSV file with a row of 'bodyparts'", (".csv", ".tsv")
    ),
    "webdataset": Layout(
        "WebDataset", webdataset.read, "a .cls or .json file beside each image", (".cls",)
    ),
    "jsonl": Layout(
        "JSON Lines",
        json_lines.read,
        "an object with 'file_name' on each line",
        (".jsonl", ".ndjson"),
    ),
    "parquet": Layout("Parquet", parquet.read, "a column of images", (".parquet", ".arrow")),
    "tfrecords": Layout("TFRecords", tfrecords.read, "examples with an image", (".tfrecord",)),
    "csv": Layout("CSV table", table.read, "a table with a column of images", (".csv", ".tsv")),
    "masks": Layout(
        "Images beside masks",
        paired.read,
        "a mask named after each image, in a folder such as masks/ or ending in _mask",
        _YAML,
    ),
    "classes": Layout("Class folders", folders.read_classes, "a sub-folder for each class"),
    "flat": Layout("Plain images", folders.read_flat, "image files"),
    "arrays": Layout("NumPy arrays", arrays.read, "an array of images", (".npy", ".npz")),
}
"""Every layout by its name, in the order in which they are tried."""
