"""The programs that a user of the app is likely to need next."""

from collections.abc import Iterator
from contextlib import suppress

from augviz.data.collection import Collection
from augviz.data.loading import load_samples
from augviz.data.samples import stacked
from augviz.engine.framing.batches import plan_for_photos
from augviz.engine.labels.spatial import NOTHING, Spatial
from augviz.engine.programs import Program
from augviz.engine.runner import Runner
from augviz.errors import PolicyError
from augviz.lazy import tf
from augviz.ops import OPS
from augviz.pipeline.from_policy.batch import as_spatial
from augviz.pipeline.from_policy.pipeline import PolicyPipeline
from augviz.policy import Policy
from augviz.policy.editing import with_step
from augviz.policy.exemplars import alone, usual
from augviz.policy.policy import in_levels


def upcoming_programs(current: Policy, collection: Collection) -> list[Program]:
    """For its overlays and other orders, for it with any one step more, and for the gallery."""

    def programs(policy: Policy, labels: Spatial) -> list[Program]:
        size = PolicyPipeline.on(policy, collection).framing.size
        is_framed = plan_for_photos(policy, [collection.shared_size or (0, 0)], 3) is not None
        images = tf.TensorSpec([None, *size, 3], tf.uint8)
        runner = Runner(in_levels(policy), images, is_framed=is_framed)
        found = list(runner.programs_for(labels))
        if policy is current:
            found += [*runner.coverage_programs(), *runner.other_warps(labels)]
        return found

    pipeline, first = PolicyPipeline.on(current, collection), collection.shuffled(0)[:1]
    loaded = load_samples(collection, first, pipeline.framing, collection.kinds, quick=True)
    labels = as_spatial(stacked(loaded.samples)[1]) if loaded else NOTHING
    found = programs(current, labels)
    for longer in _with_each_op(current):
        with suppress(PolicyError):
            found += programs(longer, labels)
    for op in OPS.values():
        found += programs(alone(usual(op)), NOTHING)
    return list(dict.fromkeys(found))


def _with_each_op(policy: Policy) -> Iterator[Policy]:
    tables = [(name, {"table": table}) for name, op in OPS.items() for table in op.tables or ()]
    for name, values in [*((name, {}) for name in OPS), *tables]:
        with suppress(PolicyError):
            yield with_step(policy, name, None, **values)[0]
