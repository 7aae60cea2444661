"""Crowds: regions of many objects that were not labelled one by one.

They are in no sample, so nothing trains on them. Pictures and mAP ask for them here.
"""

from contextlib import suppress

import numpy as np

from augviz.data.collection import Collection
from augviz.data.label_placement import place_crowds, place_labels
from augviz.data.metadata.index import MAX_CLASSES, Photo
from augviz.data.samples import Fitting, Instances, Sample
from augviz.data.storage.files import UnreadableError

FIRST_CROWD = MAX_CLASSES
"""Among boxes that a model is scored against, a crowd has its class plus this."""


def crowd_pixels(collection: Collection, photo: Photo) -> list[tuple[int, np.ndarray]]:
    """The class of each crowd, and its pixels on the upright photo."""
    with suppress(UnreadableError):  # the photo's own labels report the fault
        if photo.has_crowds and photo.marks:
            header, frame = collection.header(photo), collection.options.label_frame
            return place_crowds(photo.name, photo.marks(), collection.index, header, frame)
    return []


def with_crowd_boxes(
    collection: Collection, photo: Photo, sample: Sample, fitting: Fitting
) -> Sample:
    """A fitted sample with its crowds after its objects, so that a policy moves both."""
    if not (photo.has_crowds and photo.marks and sample.labels.objects):
        return sample
    marks, header = photo.marks(), collection.header(photo)
    marks = marks._replace(things=marks.crowds, crowds=(), mask=None)
    frame = collection.options.label_frame
    crowds = place_labels(photo.name, marks, collection.index, header, frame, False)[0].objects
    assert crowds is not None
    crowds = crowds.fitted(header.size, fitting)._replace(classes=crowds.classes + FIRST_CROWD)
    both = Instances(*map(np.concatenate, zip(sample.labels.objects, crowds, strict=True)))
    return sample._replace(labels=sample.labels._replace(objects=both))
