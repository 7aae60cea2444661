"""The ways in which datasets are laid out, one file each.

A reader takes the `Tree` and gives its `Index`, or None if it sees nothing of its own there.

The readers are our own, since they must work inside zips and uploads and name each bad file.
"""

from collections.abc import Callable
from typing import NamedTuple

from augviz.data.index import Index
from augviz.data.layouts import arrays, coco, flow, folders, labelme, paired, table, voc, yolo
from augviz.data.tree import Tree


class Layout(NamedTuple):
    title: str
    read: Callable[[Tree], Index | None]
    needs: str
    suffixes: tuple[str, ...] = ()
    """Of the files that can be named to open it."""


LAYOUTS = {
    "flow": Layout("Optical flow", flow.read, "two frames for each .flo, PFM or PNG file of flow"),
    "coco": Layout("COCO", coco.read, "a JSON file with 'images' and 'annotations'", (".json",)),
    "voc": Layout("Pascal VOC", voc.read, "XML annotations or SegmentationClass", (".xml",)),
    "yolo": Layout(
        "YOLO",
        yolo.read,
        "a text file of numbers named after each image",
        (".yaml", ".yml", ".txt"),
    ),
    "labelme": Layout("LabelMe", labelme.read, "a JSON file of 'shapes' an image", (".json",)),
    "masks": Layout(
        "Images beside masks",
        paired.read,
        "a mask named after each image, in a folder such as masks/ or ending in _mask",
        (".yaml", ".yml"),
    ),
    "csv": Layout(
        "CSV of files and labels", table.read, "a table with a column of images", (".csv", ".tsv")
    ),
    "classes": Layout("Class folders", folders.read_classes, "a sub-folder for each class"),
    "flat": Layout("Plain images", folders.read_flat, "image files"),
    "arrays": Layout("NumPy arrays", arrays.read, "an array of images", (".npy", ".npz")),
}
"""In the order in which they are tried."""
