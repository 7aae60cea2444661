"""Dataset stages that need TensorFlow's raw ops or its private attributes."""

import codecs
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import tensorflow as tf

from augviz.errors import DataError
from augviz.maths.xp import Tensor
from augviz.runtime.autograph import unconverted

# This changes no result on a CPU, but it makes tf.data run the function as traced, on one device.
_AS_TRACED = {"experimental_ints_on_device": True}
_END = " The feed ends here."


class TracedMap(tf.data.Dataset):  # type: ignore[misc]
    """A parallel `Dataset.map` that saves the second or so of optimising its graph per iterator.

    The elements are tuples of dense tensors, or of dicts of them. A loop in `function` runs one
    iteration at a time. A `tf.function` that it calls is still optimised, unless XLA compiles it.
    """

    def __init__(self, dataset: tf.data.Dataset, function: Callable[..., Any]) -> None:
        def on_tensors(*tensors: Tensor) -> Any:
            return function(*tf.nest.pack_sequence_as(dataset.element_spec, tensors))

        graph = tf.function(on_tensors, autograph=False, experimental_attributes=_AS_TRACED)
        self._dataset = dataset  # This keeps the dataset's Python callbacks alive.
        self._traced = traced = graph.get_concrete_function(*tf.nest.flatten(dataset.element_spec))
        variant = tf.raw_ops.ParallelMapDatasetV2(
            input_dataset=tf.data.experimental.to_variant(dataset),
            other_arguments=traced.captured_inputs,
            num_parallel_calls=tf.constant(tf.data.AUTOTUNE, tf.int64),
            f=traced,
            output_types=[each.dtype for each in traced.outputs],
            output_shapes=[each.shape for each in traced.outputs],
            preserve_cardinality=True,
        )
        super().__init__(variant)

    @property
    def element_spec(self) -> Any:
        return tf.nest.map_structure(
            lambda each: tf.TensorSpec(each.shape, each.dtype), self._traced.structured_outputs
        )

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self._dataset]


def stop_if(fault: Tensor) -> tf.Operation:
    """Stop the dataset with this message, unless it is empty. `DataErrorDataset` raises it."""
    return tf.raw_ops.Assert(condition=tf.equal(fault, ""), data=["augviz: " + fault + _END])


class DataErrorDataset(tf.data.Dataset):  # type: ignore[misc]
    """A dataset that raises our own errors as `DataError` when the user loops over it.

    TensorFlow would wrap them in an error of its own, full of the names of graph nodes.
    """

    def __init__(
        self, dataset: tf.data.Dataset, source: object, arguments: object, explains: bool
    ) -> None:
        self._dataset, self._explains, self.augviz_arguments = dataset, explains, arguments
        self._source = source  # This keeps the source's Python callbacks alive.
        super().__init__(tf.data.experimental.to_variant(dataset))

    def __iter__(self) -> Any:
        iterator = super().__iter__()
        iterator.augviz_source = self._source
        if self._explains:
            iterator.__class__ = _explaining(iterator.__class__)
        return iterator

    @property
    def element_spec(self) -> Any:
        return self._dataset.element_spec

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self._dataset]


@cache
def _explaining(usual: Any) -> type:
    def following(self: Any) -> Any:
        try:
            return usual.__next__(self)
        except tf.errors.InvalidArgumentError as error:
            if found := re.search(f"augviz: (.*){_END}", error.message):
                raise DataError(codecs.escape_decode(found[1])[0].decode()) from None
            raise

    return type(usual.__name__, (usual,), {"__next__": unconverted(following)})


def shuffled(examples: tf.data.Dataset, room: int, seed: Tensor, epoch: Tensor) -> tf.data.Dataset:
    """Shuffle by the seed and epoch alone. `Dataset.shuffle` also follows `tf.random.set_seed`."""
    specs = tf.nest.flatten(examples.element_spec)
    variant = tf.raw_ops.ShuffleDataset(
        input_dataset=tf.data.experimental.to_variant(examples),
        buffer_size=tf.constant(room, tf.int64),
        seed=seed,
        seed2=2 * epoch + 1,  # Two zero seeds would ask for a random order.
        output_types=[spec.dtype for spec in specs],
        output_shapes=[spec.shape for spec in specs],
        reshuffle_each_iteration=False,
    )
    return tf.data.experimental.from_variant(variant, examples.element_spec)
