"""The programs that a user of the app is likely to need next."""

from collections.abc import Iterator
from contextlib import suppress

import tensorflow as tf

from augviz.analysis.preview import Page, View
from augviz.analysis.sources import in_levels, largest_canvas, working_size
from augviz.data.collection import Collection
from augviz.engine.labels.spatial import NOTHING, Spatial
from augviz.engine.programs import Program
from augviz.engine.runner import Runner
from augviz.errors import PolicyError
from augviz.ops import OPS
from augviz.ops.tables import TABLES
from augviz.policy import Policy
from augviz.policy.editing import with_step
from augviz.policy.exemplars import alone, usual


def upcoming_programs(current: Policy, collection: Collection) -> list[Program]:
    """For its overlays and other orders, for it with any one step more, and for the gallery."""

    def programs(policy: Policy, labels: Spatial) -> list[Program]:
        size = working_size(policy, collection)
        largest_canvas(policy, size)
        images = tf.TensorSpec([None, *size, 3], tf.uint8)
        runner = Runner(in_levels(policy), images)
        reordered = runner.other_warps(labels) if policy is current else []
        return [*runner.programs_for(labels), *reordered]

    view = View(count=1, layers=frozenset(collection.kinds), quick=True)
    labels = Page(current, collection, view).labels
    found = programs(current, labels)
    for longer in _with_each_op(current):
        with suppress(PolicyError):
            found += programs(longer, labels)
    for op in OPS.values():
        found += programs(alone(usual(op)), NOTHING)
    return list(dict.fromkeys(found))


def _with_each_op(policy: Policy) -> Iterator[Policy]:
    tables = [("rand_augment", {"table": table}) for table in TABLES]
    for name, values in [*((name, {}) for name in OPS), *tables]:
        with suppress(PolicyError):
            yield with_step(policy, name, (), **values)[0]
