"""The layouts that can be written. They have the names under which they are read."""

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
    """The one that it came in, or else the one that holds most of its labels."""
    if not collection.first_layers:
        return "classes"
    if collection.layout in LAYOUTS.keys() - {"classes"}:
        return collection.layout
    return "masks" if collection.index.has_masks else "coco"
