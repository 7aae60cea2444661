"""`Sample`: an image with its labels, in the form that all code outside the engine uses."""

from collections.abc import Collection as Set
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.data.annotations.masks import IGNORED, fit_mask
from augviz.data.decoding.images import fit_values
from augviz.sizes import Size, fit_mapping

_OF_OBJECTS = {"boxes", "outlines", "keypoints"}
_OF_MOTION = ("images_b", "flow", "flow_valid")


class Fitting(NamedTuple):
    """How to bring a sample to a size before the policy runs. It equals the engine's own fit."""

    size: Size
    fit: str = "crop"
    fill: int = 0
    mask_fill: int = IGNORED


class Instances(NamedTuple):
    """An image's objects, in pixels. An object of class -1 is padding or has been dropped."""

    boxes: np.ndarray
    """[N, 4]. After a fit that crops, boxes may extend beyond the image."""
    classes: np.ndarray
    outlines: np.ndarray
    """[N, P, 2], with P = 0 if the dataset has no outlines. A missing outline is the box."""
    is_outlined: np.ndarray
    keypoints: np.ndarray

    def fitted(self, given: Size, fitting: Fitting) -> "Instances":
        scale, shift = fit_mapping(given, fitting.size, fitting.fit)
        joints = self.keypoints * np.append(scale, 1) + np.append(shift, 0)
        return self._replace(
            boxes=self.boxes * np.tile(scale, 2) + np.tile(shift, 2),
            outlines=self.outlines * scale + shift,
            keypoints=np.where(joints[..., 2:] > 0, joints, 0),
        )

    @property
    def true_outlines(self) -> np.ndarray:
        """The outlines, with zeros for each object that has none."""
        return self.outlines * self.is_outlined[..., None, None]

    @classmethod
    def stacked(cls, rows: Sequence["Instances"]) -> "Instances":
        """Stack the objects of several images into a batch, padded to the most objects."""
        most = max(len(row.classes) for row in rows)
        batch = cls(*(np.zeros((len(rows), most, *p.shape[1:]), p.dtype) for p in rows[0]))
        batch.classes.fill(-1)
        for number, row in enumerate(rows):
            for whole, part in zip(batch, row, strict=True):
                whole[number, : len(part)] = part
        return batch


class Motion(NamedTuple):
    """The second frame of a pair, and the optical flow from the first frame to it."""

    image: np.ndarray
    flow: np.ndarray
    """[H, W, 2] of float32. It is 0 wherever the flow is not valid."""
    valid: np.ndarray

    def fitted(self, given: Size, fitting: Fitting) -> "Motion":
        size, fit, fill, _ = fitting
        if given == size:
            return self
        places = fit_mask(np.arange(given.area, dtype=np.int32).reshape(given), size, fit, -1)
        valid = self.valid.ravel()[places] & (places >= 0)
        flow = self.flow.reshape(-1, 2)[places] * np.float32(fit_mapping(given, size, fit)[0])
        image = fit_values(self.image, size, fit, fill)
        return Motion(image, np.where(valid[..., None], flow, 0), valid)


class Labels(NamedTuple):
    """The spatial labels of an image. Any kind may be missing."""

    objects: Instances | None = None
    mask: np.ndarray | None = None
    motion: Motion | None = None

    @property
    def is_empty(self) -> bool:
        return self.objects is None and self.mask is None and self.motion is None

    def only(self, kinds: Set[str]) -> "Labels":
        """Keep only these kinds of label, which are named as in `Collection.kinds`."""
        return Labels(
            None if _OF_OBJECTS.isdisjoint(kinds) else self.objects,
            self.mask if "masks" in kinds else None,
            self.motion if "flow" in kinds else None,
        )

    def fitted(self, given: Size, fitting: Fitting) -> "Labels":
        size, fit, _, mask_fill = fitting
        return Labels(
            self.objects and self.objects.fitted(given, fitting),
            None if self.mask is None else fit_mask(self.mask, size, fit, mask_fill),
            self.motion and self.motion.fitted(given, fitting),
        )

    def as_keys(self, kinds: Set[str]) -> dict[str, Any]:
        """Return the labels under the keys that `apply` uses. They may have a batch axis."""
        keys: dict[str, Any] = {}
        if objects := self.objects:
            keys = {key: getattr(objects, key) for key in ("outlines", "keypoints") if key in kinds}
            if "boxes" in kinds:
                keys["bounding_boxes"] = {"boxes": objects.boxes, "labels": objects.classes}
        if self.mask is not None:
            keys["segmentation_masks"] = self.mask[..., None]
        if self.motion:
            keys |= zip(_OF_MOTION, self.motion, strict=True)
        return keys


class Sample(NamedTuple):
    image: np.ndarray
    """For display, [H, W, 3] of uint8. For training, it has the dataset's bands and depth."""
    labels: Labels = Labels()
    id: int = 0
    epoch: int = 0
    """The epoch, the id and a seed together determine the sample's random draws."""
    name: str = ""
    """The photo's path within the dataset."""
    short_name: str = ""
    """The name that captions use."""

    @property
    def size(self) -> Size:
        return Size(*self.image.shape[:2])

    def fitted(self, fitting: Fitting) -> "Sample":
        image = self.image
        if self.size != fitting.size:
            image = fit_values(image, fitting.size, fitting.fit, fitting.fill)
        return self._replace(image=image, labels=self.labels.fitted(self.size, fitting))


def as_example(sample: Sample) -> dict[str, np.ndarray]:
    """Return the sample's per-pixel arrays, such as image and mask, under the keys of `apply`."""
    return {"images": sample.image} | sample.labels._replace(objects=None).as_keys(())


def with_pixels(sample: Sample, example: Mapping[str, np.ndarray]) -> Sample:
    """Replace a sample's per-pixel arrays, as the reverse of `as_example`. Objects are kept."""
    objects, mask, motion = sample.labels
    mask = None if mask is None else example["segmentation_masks"][..., 0]
    motion = motion and Motion(*(example[key] for key in _OF_MOTION))
    return sample._replace(image=example["images"], labels=Labels(objects, mask, motion))


def stacked(samples: Sequence[Sample]) -> tuple[np.ndarray, Labels]:
    """Stack samples into a batch. They must have the same size and the same kinds of label."""
    images = np.stack([sample.image for sample in samples])
    objects, masks, motions = zip(*(sample.labels for sample in samples), strict=True)
    return images, Labels(
        objects[0] and Instances.stacked(objects),
        None if masks[0] is None else np.stack(masks),
        motions[0] and Motion(*map(np.stack, zip(*motions, strict=True))),
    )


def stacked_objects(samples: Sequence[Sample]) -> Instances:
    """Stack only the objects of samples, whose images may differ in size."""
    return Instances.stacked([each.labels.objects for each in samples if each.labels.objects])


def unstacked(images: np.ndarray, labels: Labels, like: Sequence[Sample]) -> list[Sample]:
    """Split a batch into samples, taking their ids and names from `like`."""
    objects, masks, motion = labels

    def labels_of(row: int) -> Labels:
        if labels.is_empty:
            return labels
        return Labels(
            objects and Instances(*(part[row] for part in objects)),
            None if masks is None else masks[row],
            motion and Motion(*(part[row] for part in motion)),
        )

    return [Sample(images[row], labels_of(row), *own[2:]) for row, own in enumerate(like)]
