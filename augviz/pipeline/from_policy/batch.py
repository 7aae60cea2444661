"""Samples as the engine takes them, with the runner for them."""

from collections.abc import Sequence

import numpy as np

from augviz.data.samples import (
    Fitting,
    Labels,
    Sample,
    as_example,
    stacked,
    stacked_objects,
    with_pixels,
)
from augviz.engine.framing.batches import plan_for_photos
from augviz.engine.framing.on_host import HostFramer
from augviz.engine.labels.objects import Objects
from augviz.engine.labels.spatial import FlowPair, Spatial
from augviz.engine.records import AS_DRAWN
from augviz.engine.runner import Output, Runner
from augviz.kernels.pixels import Format
from augviz.lazy import tf
from augviz.policy import Policy


class Batch:
    def __init__(
        self,
        policy: Policy,
        samples: Sequence[Sample],
        fitting: Fitting | None,
        value_range: tuple[float, float],
    ) -> None:
        """With no `fitting`, the policy reads whole photos."""
        if fitting:
            samples = [s if s.size == fitting.size else s.fitted(fitting) for s in samples]
        self._samples, self._value_range, first = samples, value_range, samples[0].image
        self._names = [each.epoch for each in samples], [each.id for each in samples]
        self._sizes, self._framer = np.array([each.size for each in samples]), None
        size, channels = samples[0].size, first.shape[2]
        if plan := plan_for_photos(policy, self._sizes, channels):
            format = Format(channels, tf.as_dtype(first.dtype), value_range)
            size, self._framer = plan.source, HostFramer(plan, format, remembers=True)
        self._spec = tf.TensorSpec([len(samples), *size, channels], first.dtype)
        # Only the kinds and types of its labels count, and a whole photo's are too large to copy.
        self.spatial = as_spatial(stacked([_corner(samples[0])])[1])
        self.runner, self._objects = self._runner(policy), None
        if self.runner.plan.reads_boxes and self.spatial.objects:
            self._objects = as_spatial(Labels(stacked_objects(samples))).objects

    def draw(self, seed: int, step: int, table: np.ndarray = AS_DRAWN) -> np.ndarray:
        return self.runner.draw(seed, *self._names, step, table, self._sizes, self._objects)

    def row_under(self, seed: int, step: int, row: int, other: Policy) -> np.ndarray:
        """What a row draws under a policy with other numbers."""
        facts = self._sizes, self._objects
        return self._runner(other).draw(seed, *self._names, step, AS_DRAWN, *facts)[row]

    def run(self, seed: int, step: int, table: np.ndarray = AS_DRAWN) -> Output:
        samples, table = self._samples, self.draw(seed, step, table)
        if framer := self._framer:
            framed = framer.by_table(list(map(as_example, samples)), self.runner.layout, table)
            samples = list(map(with_pixels, samples, framed))
        images, labels = stacked(samples)
        return self.runner.paint(images, as_spatial(labels), table)

    def _runner(self, policy: Policy) -> Runner:
        return Runner(
            policy,
            self._spec,
            self.spatial,
            value_range=self._value_range,
            is_fitted=True,
            is_framed=self._framer is not None,
        )


def _corner(sample: Sample) -> Sample:
    return with_pixels(sample, {key: part[:1, :1] for key, part in as_example(sample).items()})


def as_spatial(labels: Labels) -> Spatial:
    given, objects = labels.objects, None
    if given:
        boxes, keypoints = (np.asarray(part, np.float64) for part in (given.boxes, given.keypoints))
        objects = Objects(boxes, given.classes.astype(np.int64), given.true_outlines, keypoints)
    maps = {} if labels.mask is None else {"mask": np.asarray(labels.mask, np.int32)}
    return Spatial(maps, objects, labels.motion and FlowPair(*labels.motion))
