"""`augviz.explain`, which shows what each step of a policy does to one row of a batch."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from augviz.data.samples import Fitting, Instances, Labels, Sample
from augviz.engine import inputs
from augviz.engine.apply import apply, check_policy
from augviz.engine.labels.keys import mask_key, policy_for
from augviz.engine.labels.mask_fill import fills_of, guarded
from augviz.engine.labels.spatial import BOXES, OUTLINES, GivenObjects
from augviz.engine.views import view_epochs
from augviz.errors import DataError, shorten
from augviz.maths import xp
from augviz.output import inline_html
from augviz.pipeline.from_policy.applications import Application
from augviz.pipeline.from_policy.pipeline import PolicyPipeline
from augviz.pipeline.steps import StepTrace
from augviz.policy import Policy
from augviz.sizes import Size


@dataclass(frozen=True, eq=False)
class TracedStep:
    """What one step, or one layer of a step, did to the row."""

    op: str
    applied: bool
    """Whether the step acted on this row."""
    params: dict[str, Any]
    """The values that the step drew, in real units, whether or not it was applied."""
    image: np.ndarray = field(repr=False)
    """The policy's output if it ended after this step."""
    layers: tuple["TracedStep", ...] = ()
    """The ops that the step ran in turn: RandAugment's layers, or a chosen branch."""
    caption: str = ""
    """What the step did, in words. It is empty if the step was not applied."""


@dataclass(frozen=True, eq=False)
class Trace:
    """The result of `explain`. In a notebook, it displays itself as a strip of pictures."""

    steps: tuple[TracedStep, ...]
    _pictures: Callable[[], list[np.ndarray]] = field(default=list, repr=False)
    """Returns pictures for display: the source, and then the output of each step or layer."""

    def _repr_html_(self) -> str:
        source, *pictures = self._pictures()
        shown = [each for step in self.steps for each in step.layers or [step]]
        steps = list(zip(shown, pictures, strict=True))
        return inline_html.render(
            Path(__file__).with_name("trace.html"), source=source, steps=steps
        )


def explain(
    policy: Policy,
    batch: Any,
    row: int,
    *,
    seed: Any = 7,
    epoch: Any = 0,
    ids: Any = None,
    step: Any = 0,
    value_range: Sequence[float] | None = None,
) -> Trace:
    """Show what `apply`, given the same arguments, does to one row of a batch.

    Returns:
        A trace whose `steps` has an entry for each step of the policy, with its `op`, whether it
        was `applied`, the `params` that it drew in real units, the `image` that `apply` would
        return if no later step fired, and the same for each of its `layers`. A mix's params
        have the image's own `share` and the `partner_id`. In a notebook, it displays itself as a
        strip of pictures.

    Raises:
        DataError: As for `apply`, or the batch has no such row.
        PolicyError: As for `apply`.
    """
    check_policy(policy)
    if xp.is_tracing():
        raise DataError("explain returns arrays, so call it outside tf.function and Dataset.map.")
    given = batch if isinstance(batch, Mapping) else {"images": batch}
    policy = policy_for(given, policy)
    images = inputs.read_images(inputs.images_in(given), policy.start_size is not None)
    ids = inputs.read_ids(given.get("ids") if ids is None else ids, images)
    seed, epoch = int(inputs.read_integer(seed, "seed")), int(inputs.read_integer(epoch, "epoch"))
    black_and_white = inputs.read_value_range(images, value_range)

    view, row = divmod(_read_row(row, len(ids) * policy.views), len(ids))
    epoch = view_epochs(epoch, policy.views)[view]
    wanted = (row + np.arange(-policy.partners, 1)) % len(ids)
    sources = [images[number] for number in wanted]
    if policy.source_size:
        fit = Policy.preset(
            "none", source_size=policy.source_size, fit=policy.fit, fill=policy.fill
        )
        sources = list(apply(fit, sources, seed=0, value_range=value_range))
    step = int(inputs.read_integer(step, "step"))
    rows = zip(map(np.asarray, sources), ids[wanted].tolist(), strict=True)
    samples = [Sample(image, id=id, epoch=epoch) for image, id in rows]
    if policy.needs:
        found = (_labels_of(given, images, number, policy) for number in wanted.tolist())
        samples = [each._replace(labels=own) for each, own in zip(samples, found, strict=True)]
    pipeline = PolicyPipeline(
        policy, policy.start_size or samples[0].size, value_range=black_and_white
    )
    return _trace(pipeline, samples, seed, step, black_and_white)


def _labels_of(batch: Mapping[str, Any], images: Any, row: int, policy: Policy) -> Labels:
    """Return the labels that a row's pixels may depend on, in the form that the steps get them."""
    own = {key: batch.get(key) for key in (BOXES, OUTLINES)}
    objects, instances, mask = GivenObjects(own, len(images)).objects, None, None
    size = Size(*images[row].shape[:2])
    if objects:
        boxes, classes, outlines, keypoints = (np.asarray(part[row]) for part in objects)
        boxes = boxes.clip(0, size[::-1] * 2)
        instances = Instances(boxes, classes, outlines, classes >= 0, keypoints)
    if (masks := batch.get(mask_key(batch))) is not None:
        mask = np.reshape(masks[row], size)
        mask = guarded([mask], fills_of([mask]))[0] if "mask_fill" in policy.left_open else mask
    fitting = Fitting(policy.source_size or size, policy.fit, mask_fill=policy.mask_fill)
    return Labels(instances, mask).fitted(size, fitting)


def _read_row(row: Any, count: int) -> int:
    try:
        return range(count)[operator.index(row)]
    except (TypeError, IndexError):
        raise DataError(
            f"'row' must be a whole number from 0 to {count - 1}; got {shorten(row)}."
        ) from None


def _trace(
    pipeline: PolicyPipeline, samples: list[Sample], seed: int, step: int, value_range: Any
) -> Trace:
    whole = pipeline.run(samples, seed, training_step=step)

    def traced(each: StepTrace) -> TracedStep:
        params = dict(each.values)
        if each.mixes and each.can_switch:
            params["partner_id"] = samples[-2].id
        image = pipeline.run(samples, seed, training_step=step, upto=each.key).samples[-1].image
        caption = (each.caption or "changed nothing") * each.fired
        return TracedStep(each.name, each.fired, params, image.copy(), caption=caption)

    entries = []
    for own in pipeline.policy.steps:
        traces = [each for each in whole.trace(-1) if each.place[0] == int(own.key)]
        inner = tuple(map(traced, traces))
        if traces[0].key == own.key:
            entries.append(inner[0])
        else:
            params = Application(own.key, own, whole.columns[own.key]).values(whole.listed[-1])
            entries.append(TracedStep(own.op.name, True, params, inner[-1].image, inner))

    keys, size = ["", *(each.key for each in whole.trace(-1))], pipeline.framing.size
    pictures = partial(_pictures, pipeline.policy, size, samples, keys, seed, step, value_range)
    return Trace(tuple(entries), pictures)


def _pictures(
    policy: Policy,
    size: Size,
    samples: Sequence[Sample],
    keys: Sequence[str],
    seed: Any,
    step: Any,
    value_range: Sequence[float] | None,
) -> list[np.ndarray]:
    low, high = value_range or (0, 255)

    def shown(sample: Sample) -> Sample:
        levels = np.atleast_3d((sample.image - float(low)) * (255 / (high - low)))
        levels = levels.take([0, 1, 2], 2, mode="clip")
        return sample._replace(image=levels.round().clip(0, 255).astype(np.uint8))

    plain, rows = PolicyPipeline(policy, size), list(map(shown, samples))
    return [plain.run(rows, seed, training_step=step, upto=key).samples[-1].image for key in keys]
