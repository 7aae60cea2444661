"""`PolicyPipeline`, which runs a policy as `apply` does, but exposes its draws for editing."""

from collections.abc import Collection as Set
from collections.abc import Sequence
from copy import copy
from functools import cache, partial
from typing import Any

from augviz.backends import NUMBA, backend_for
from augviz.data.collection import Collection
from augviz.data.samples import Fitting, Labels, Sample, as_example, stacked, stacked_objects
from augviz.engine.apply import Augmenter, backend_of
from augviz.ops.registry import call
from augviz.pipeline.from_policy import what_if
from augviz.pipeline.from_policy.batch import Batch
from augviz.pipeline.from_policy.columns import columns_by_key
from augviz.pipeline.from_policy.defaults import for_dataset, working_size
from augviz.pipeline.from_policy.result import PolicyResult
from augviz.pipeline.protocol import Pipeline, Timer
from augviz.pipeline.steps import Changes, StepInfo, place_of
from augviz.policy import Policy, Step
from augviz.policy.editing import with_only
from augviz.policy.labels import objection, with_flip_pairs
from augviz.policy.lint import lint
from augviz.policy.policy import changed, without_scaling
from augviz.policy.scaling import largest_canvas, require_previewable
from augviz.policy.steps import acting, write_steps
from augviz.runtime.caching import cached_property
from augviz.runtime.lazy import tf
from augviz.sizes import Size

_KINDS = {"masks": "mask", "boxes": "objects", "flow": "pair"}
"""Maps a dataset's name for each kind of label to the name that `objection` takes."""


class PolicyPipeline(Pipeline):
    """The `Pipeline` that runs a policy."""

    framing: Fitting
    _is_timed_compiled = True

    def __init__(
        self,
        policy: Policy,
        size: Size,
        flip_pairs: Sequence[Sequence[int]] = (),
        value_range: tuple[float, float] | None = None,
    ) -> None:
        """The steps start at `size`, and `flip_pairs` are used if the policy has none of its own.

        If the images' `value_range` is given, the output is normalised as the policy says.
        Otherwise it stays in the range 0 to 255, for display.
        """
        self.policy, self.partners, self.needs = policy, policy.partners, policy.needs
        self.views = policy.views
        self.steps = [_info(step) for step in policy.steps if step.enabled]
        self.framing = Fitting(size, policy.fit, round(policy.fill), policy.mask_fill)
        self.fitting = None if policy.fused_resize else self.framing
        self.least_side = _least_side(policy)
        self.largest_canvas = largest_canvas(policy, size)
        self._flip_pairs, self._value_range = flip_pairs, value_range or (0, 255)
        self.backend = backend_of(policy, None).name
        self._plain = policy if value_range else without_scaling(policy)

    @classmethod
    def on(cls, policy: Policy, collection: Collection) -> "PolicyPipeline":
        """Make a pipeline with a dataset's defaults.

        Raise PolicyError if it cannot be previewed.
        """
        require_previewable(policy, size := working_size(policy, collection))
        return cls(for_dataset(policy, collection), size, collection.index.joints.flip_pairs)

    def run(
        self,
        samples: Sequence[Sample],
        seed: int,
        *,
        training_step: int = 0,
        changes: Sequence[Changes] = (),
        upto: str | None = None,
    ) -> PolicyResult:
        samples = self._carried(samples)
        objects = samples[0].labels.objects
        policy = self._with_pairs if objects and objects.keypoints.shape[1] else self._plain
        policy = policy if upto is None else self._before_next_resize(policy, upto)
        backend = backend_for(self.backend, compiles=False)
        batch = Batch(
            policy, samples, self.fitting, self._value_range, backend, seed, training_step
        )
        if not any(changes) and upto is None:
            run = batch.run_by()
            return PolicyResult(policy, batch, run, batch.output(run), batch.drawn)

        listed, columns = batch.drawn.copy(), columns_by_key(policy.steps, batch.plan, batch.layout)
        for number, (row, own) in enumerate(zip(listed, changes, strict=False)):
            if any(change.on or change.values for change in own.values()):
                what_if.wake_and_override(
                    policy, columns, row, own, partial(batch.row_under, number)
                )
        table = listed.copy()
        for row, own in zip(table, changes, strict=False):
            for key in (key for key, change in own.items() if change.on is False):
                what_if.switch_off(columns, row, key)
        if upto is not None:
            what_if.stop_after(columns, table, upto)
        run = batch.run_by(table)
        return PolicyResult(policy, batch, run, batch.output(run), listed)

    def refusals(self, labels: Labels) -> list[str]:
        given = (kind for kind in _KINDS if not labels.only([kind]).is_empty)
        return list(dict.fromkeys(filter(None, map(self._objections.get, given))))

    def timer(self, samples: Sequence[Sample]) -> Timer:
        backend = backend_for(self.backend, compiles=self._is_timed_compiled)
        own, kinds = self._carried(samples), {"boxes", "outlines"} if self.needs else ()
        if not self.policy.start_size or all(each.size == self.framing.size for each in own):
            images, labels = stacked([each.fitted(self.framing) for each in own])
            batch: dict[str, Any] = {"images": images} | labels.as_keys(kinds)
            if backend is not NUMBA:  # in training, the batch is already on the device
                batch = tf.nest.map_structure(tf.identity, batch)
        else:
            examples = list(map(as_example, own))
            batch = {key: [each[key] for each in examples] for key in examples[0]}
            batch |= Labels(stacked_objects(own)).as_keys(kinds) if own[0].labels.objects else {}

        @cache
        def only(keys: tuple[str, ...] | None) -> Augmenter:
            # Single steps are timed without normalisation, since writing floats takes so long that
            # a cheap step's time would be lost in the noise.
            own = self.policy if keys is None else with_only(without_scaling(self.policy), keys)
            return Augmenter(own, backend)

        return lambda keys, epoch: only(keys)(batch, 0, epoch)

    def eager(self) -> "PolicyPipeline":
        other = copy(self)
        other._is_timed_compiled = False
        return other

    def hints(self, kinds: Set[str]) -> list[str]:
        return lint(self.policy, self.framing.size, "keypoints" in kinds)

    def to_dict(self) -> dict[str, Any]:
        return self.policy.to_dict()

    @cached_property
    def _objections(self) -> dict[str, str]:
        return {kind: objection(self.policy, name) for kind, name in _KINDS.items()}

    @cached_property
    def _with_pairs(self) -> Policy:
        return with_flip_pairs(self._plain, self._flip_pairs)

    def _carried(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        """Return the samples without the labels that the policy cannot carry."""
        if not self.refusals(samples[0].labels):
            return samples
        kinds = [kind for kind, objection in self._objections.items() if not objection]
        return [each._replace(labels=each.labels.only(kinds)) for each in samples]

    def _before_next_resize(self, policy: Policy, key: str) -> Policy:
        """Cut the policy off before the first change of size that follows the step `key`.

        Switching that step off would not be enough, because the image would still be resampled to
        its size.
        """
        sizes = policy.canvases(self.framing.size)
        for end in range(place_of(key)[0] if key else 0, len(policy.steps)):
            if sizes[end] != sizes[end + 1]:
                return changed(policy, steps=write_steps(policy.steps[:end]))
        return policy


def _least_side(policy: Policy) -> int | None:
    """Return `Pipeline.least_side`, which is None if a step measures in the photo's own pixels."""
    if not (fused_resize := policy.fused_resize) or any(acting(policy.steps[: fused_resize.first])):
        return None
    cuts = (
        s
        for s in acting(policy.steps[: fused_resize.stop])
        if s.op.is_placement and not s.op.resampling
    )
    return None if any(step.settings["size"] for step in cuts) else 2 * max(fused_resize.resized_to)


def _info(step: Step) -> StepInfo:
    op = step.op
    entries = tuple(
        StepInfo(f"{step.key}/{name}", name, name.replace("_", " "), can_run_alone=bool(op.offers))
        for name in step.offered
    )
    return StepInfo(
        step.key,
        op.name,
        op.title,
        branches=tuple(_info(branch) for branch in step.branches if branch.enabled),
        entries=entries,
        concentration=step.concentration,
        least_share=call(op.least_share, step.settings) if op.least_share else 0,
        fallbacks={each.name: each.words for each in op.fallbacks},
    )
