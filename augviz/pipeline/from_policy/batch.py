"""Convert samples to the engine's inputs, and the engine's output back to samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from augviz.backends import Backend
from augviz.backends.images import Format
from augviz.data.samples import (
    Fitting,
    Instances,
    Labels,
    Motion,
    Sample,
    stacked_objects,
    unstacked,
)
from augviz.engine.apply import all_ones
from augviz.engine.draws import DrawKeys, Draws, draw, steering_boxes
from augviz.engine.labels import flow, label_checks
from augviz.engine.labels.objects import Objects
from augviz.engine.plan import Plan, plan_for_sizes
from augviz.engine.run import Layers, Output, Run
from augviz.pipeline.from_policy.draw_table import draw_table_of, draws_from_table
from augviz.policy import Policy
from augviz.runtime.caching import cached_property


class Batch:
    """A batch of samples with its plan and its draws, ready to be run by the engine."""

    def __init__(
        self,
        policy: Policy,
        samples: Sequence[Sample],
        fitting: Fitting | None,
        value_range: tuple[float, float],
        backend: Backend,
        seed: int,
        training_step: int,
    ) -> None:
        """Without a `fitting`, the samples are passed on as whole photos."""
        if fitting:
            samples = [s if s.size == fitting.size else s.fitted(fitting) for s in samples]
        self.samples, self._backend, first = samples, backend, samples[0].image
        stored = np.dtype(np.uint8 if first.dtype == np.uint8 else np.float32)
        self._format = Format(stored, first.shape[2], value_range)
        epochs, ids = np.array([(each.epoch, each.id) for each in samples], np.int64).T
        self._names = DrawKeys(np.int64(seed), epochs, ids, training_step)
        self._sizes = np.array([each.size for each in samples], float)
        self._objects = _as_objects(stacked_objects(samples)) if samples[0].labels.objects else None
        self.plan = self._plan_of(policy)
        label_checks.check(policy, self._layers, self._objects, training=False)
        self._drawn = self._draws(self.plan)
        self.drawn, self.layout = draw_table_of(self.plan, self._drawn)
        """`drawn` is the draw table as the policy drew it, before any of the user's changes."""

    def row_under(self, row: int, other: Policy) -> np.ndarray:
        """Return the row's draws under `other`, a policy with the same steps but other numbers."""
        plan = self._plan_of(other)
        return draw_table_of(plan, self._draws(plan))[0][row]

    def run_by(self, table: np.ndarray | None = None, rows: Any = slice(None)) -> Run:
        """Prepare a run with the batch's own draws, or with a changed table for these `rows`."""
        draws = self._drawn if table is None else self._draws(self.plan, table, rows)
        return Run(self.plan, draws, self._backend, self._format)

    def output(self, run: Run) -> Output:
        output = run.output(self._layers, self._objects)
        return output._replace(
            layers={name: np.asarray(own) for name, own in output.layers.items()}
        )

    def as_samples(self, output: Output) -> list[Sample]:
        layers, instances, motion = output.layers, None, None
        if output.objects:
            boxes, classes, outlines, keypoints = output.objects
            instances = Instances(boxes, classes, outlines, classes >= 0, keypoints)
        if "flow" in layers:
            motion = Motion(layers["second"], *flow.unmarked(layers["flow"]))
        mask = layers["mask"][..., 0] if "mask" in layers else None
        return unstacked(layers["image"], Labels(instances, mask, motion), self.samples)

    def coverage(self, run: Run) -> np.ndarray:
        """Return float32 [B, H, W]: the share of each output pixel that is source and not fill."""
        layers = {"coverage": all_ones(self._layers["image"], np.float32)}
        return np.asarray(run.output(layers, None).layers["coverage"])[..., 0]

    @cached_property
    def _layers(self) -> Layers:
        labels = [each.labels for each in self.samples]
        layers = {"image": [each.image for each in self.samples]}
        if masks := [own.mask for own in labels if own.mask is not None]:
            are_bytes = all(mask.dtype == np.uint8 for mask in masks)
            dtype = np.uint8 if are_bytes and 0 <= self.plan.mask_fill <= 255 else np.int32
            layers["mask"] = [np.asarray(mask, dtype)[..., None] for mask in masks]
        if motions := [own.motion for own in labels if own.motion]:
            layers["second"] = [each.image for each in motions]
            layers["flow"] = [flow.marked(each.flow, each.valid) for each in motions]
        return layers

    def _plan_of(self, policy: Policy) -> Plan:
        sizes = {each.size for each in self.samples}
        return plan_for_sizes(policy, sizes, self._format.channels, is_lean=False)

    def _draws(self, plan: Plan, table: np.ndarray | None = None, rows: Any = slice(None)) -> Draws:
        names = self._names._replace(epoch=self._names.epoch[rows], ids=self._names.ids[rows])
        boxes = (
            steering_boxes(*self._objects[:2])[rows] if self._objects and plan.reads_boxes else None
        )
        held = None if table is None else draws_from_table(table, self.layout)
        return draw(plan, names, self._sizes[rows], boxes, held=held)


def _as_objects(given: Instances) -> Objects:
    boxes, keypoints = (np.asarray(part, np.float64) for part in (given.boxes, given.keypoints))
    return Objects(boxes, given.classes.astype(np.int64), given.true_outlines, keypoints)
