"""The layouts that can be written, under the same names that `open_dataset` reads them by.

To add one, subclass `base.Layout` and list it in `LAYOUTS`.
"""

from augviz.data.collection import Collection
from augviz.writing.layouts.base import Layout
from augviz.writing.layouts.coco import Coco
from augviz.writing.layouts.folders import Classes, Masks
from augviz.writing.layouts.voc import Voc
from augviz.writing.layouts.yolo import Yolo

LAYOUTS: dict[str, type[Layout]] = {
    "classes": Classes,
    "yolo": Yolo,
    "coco": Coco,
    "voc": Voc,
    "masks": Masks,
}


def usual_for(collection: Collection) -> str:
    """Return the default layout: the dataset's own, or else the one that best holds its labels."""
    if not collection.first_layers:
        return "classes"
    if collection.layout in LAYOUTS.keys() - {"classes"}:
        return collection.layout
    return "masks" if collection.index.has_masks else "coco"
