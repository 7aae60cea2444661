"""Load crowds: regions with many objects that were not labelled one by one.

Samples never hold crowds, so no model trains on them. Code that draws them or computes mAP gets
them from this module.
"""

from contextlib import suppress

import numpy as np

from augviz.data.collection import Collection
from augviz.data.label_placement import place_crowds, place_labels
from augviz.data.metadata.index import MAX_CLASSES, Photo
from augviz.data.samples import Fitting, Instances, Sample
from augviz.data.storage.files import UnreadableError

FIRST_CROWD = MAX_CLASSES
"""Added to a crowd's class to tell it from an object, in the boxes used to score a model."""


def crowd_pixels(collection: Collection, photo: Photo) -> list[tuple[int, np.ndarray]]:
    """Return the class of each crowd, with its mask on the upright photo."""
    with suppress(UnreadableError):  # the fault is reported when the labels are read
        if photo.has_crowds and photo.parse_labels:
            header, frame = collection.header(photo), collection.options.label_frame
            return place_crowds(photo.name, photo.parse_labels(), collection.index, header, frame)
    return []


def with_crowd_boxes(
    collection: Collection, photo: Photo, sample: Sample, fitting: Fitting
) -> Sample:
    """Append a fitted sample's crowds to its objects, so that a policy transforms both."""
    if not (photo.has_crowds and photo.parse_labels and sample.labels.objects):
        return sample
    parsed, header = photo.parse_labels(), collection.header(photo)
    parsed = parsed._replace(objects=parsed.crowds, crowds=(), mask=None)
    frame = collection.options.label_frame
    crowds = place_labels(photo.name, parsed, collection.index, header, frame, False)[0].objects
    assert crowds is not None
    crowds = crowds.fitted(header.size, fitting)._replace(classes=crowds.classes + FIRST_CROWD)
    both = Instances(*map(np.concatenate, zip(sample.labels.objects, crowds, strict=True)))
    return sample._replace(labels=sample.labels._replace(objects=both))
