"""Take a tf.data.Dataset apart, so that one element can run through its functions eagerly.

That makes a sample repeatable, and shows which file it came from. Three effects of the real graph
are imitated: Python's draws are frozen, ops that are given the same seed draw the same values, and
nothing before a cache varies.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count, islice
from typing import Any, NamedTuple

from augviz.data.dataset import Dataset
from augviz.interop.introspection import seeding
from augviz.interop.introspection.loaders.base import Fetch, Filtered, Loader
from augviz.interop.introspection.outputs import digest_of, first_row
from augviz.interop.introspection.patching import patched
from augviz.runtime.lazy import tf

_MOST_ELEMENTS, _MOST_BYTES, _COMPARED = 200, 200 * 10**6, 6
_FIRST_OP_SEED = 2**20
_UNCHANGED = (
    "Shuffle",
    "Prefetch",
    "Repeat",
    "Take",
    "Skip",
    "Options",
    "Shard",
    "Rebatch",
    "AssertCardinality",
    "IgnoreErrors",
    "DenseToRagged",
    "V1Adapter",
)
"""The kinds of dataset that leave each element as it is."""
_FIXED_SOURCES = ("TensorSlice", "Tensor", "Range", "TFRecord", "TFRecordV2", "TextLine", "Opened")
_KINDS = {"ParallelMap": "Map", "ParallelBatch": "Batch", "PaddedBatch": "Batch"}


class _Node(NamedTuple):
    kind: str
    inputs: tuple["_Node", ...] = ()
    detail: Any = None
    """Depending on `kind`: a function, a zip's structure, or the first elements of a source."""

    def walk(self) -> Iterator["_Node"]:
        yield self
        for each in self.inputs:
            yield from each.walk()


class TfData(Loader):
    title, function_name = "tf.data", "map"

    def __init__(self, dataset: Any) -> None:
        self._dataset, self._root = dataset, _node_of(dataset)
        nodes = list(self._root.walk())
        functions = [each.detail for each in nodes if each.kind in ("Map", "Filter")]
        self.roots = {f"map {number}": each for number, each in enumerate(reversed(functions), 1)}
        self._sources = [each for each in nodes if not each.inputs]
        self._feeds = [each.detail for each in nodes if each.kind == "Augment"]
        is_fixed = all(each.kind in _FIXED_SOURCES for each in self._sources)
        self.is_whole = is_fixed and not any(each.omits_mixes for each in self._feeds)
        """True if no random draws are hidden from augviz, as those of a Python generator are."""
        self.is_own_feed = any(each.is_random for each in self._feeds)
        self.has_cache = any(each.kind == "Cache" for each in nodes)
        self.is_in_graph = False
        """True while code runs that tf.data would only trace once."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_dataset": None, "_ops": None}

    def __len__(self) -> int:
        return min(len(each.detail) for each in self._sources)

    def fetch(self, fetch: Fetch) -> Any:
        self._ops = count(_FIRST_OP_SEED)
        was_eager = tf.config.functions_run_eagerly()
        tf.config.run_functions_eagerly(True)
        try:
            element, is_batch = self._element(self._root, fetch)
        finally:
            tf.config.run_functions_eagerly(was_eager)
        return first_row(element) if is_batch else element

    def before_caches(self, fetch: Fetch) -> list[int]:
        """Return a digest of what each cache would hold if it were filled with these draws."""
        self._ops = count(_FIRST_OP_SEED)
        caches = (each.inputs[0] for each in self._root.walk() if each.kind == "Cache")
        return [digest_of(self._element(each, fetch)[0]) for each in caches]

    def repeats_epochs(self) -> bool | None:
        """Whether two real epochs begin alike. None if trying would write a cache file, say."""
        if any(each.has_epochs for each in self._feeds):
            return False
        if self._dataset is None or any(
            each.kind == "Cache" and each.detail for each in self._root.walk()
        ):
            return None
        first, second = ([*map(digest_of, islice(self._dataset, _COMPARED))] for _ in range(2))
        return first == second

    def _element(self, node: _Node, fetch: Fetch) -> tuple[Any, bool]:
        """Compute a node's element, and say whether it has a batch axis."""
        if not node.inputs:
            stored = partial(fetch.reading.stored, is_rgb=node.kind == "Opened")
            return tf.nest.map_structure(stored, node.detail[fetch.number]), False
        if node.kind == "Cache":
            states, fixed = fetch.generators.states(), seeding.seed_of(fetch.number)
            fetch.generators.reseed(fixed)
            result = self._element(node.inputs[0], fetch._replace(seed=fixed))
            fetch.generators.restore(states)
            return result
        elements, are_batches = zip(
            *(self._element(each, fetch) for each in node.inputs), strict=True
        )
        element, is_batch = elements[0], are_batches[0]
        match node.kind:
            case "Zip":
                return tf.nest.pack_sequence_as(node.detail, elements), is_batch
            case "Batch":  # two copies, since some functions mix a batch's rows
                return tf.nest.map_structure(_twice, element), True
            case "Augment":
                return tf.nest.map_structure(_tensor, node.detail(element, fetch.seed)), True
            case "Unbatch":
                return first_row(element), False
        with self._as_in_a_graph(fetch):
            result = node.detail(*element) if type(element) is tuple else node.detail(element)
        if node.kind == "Filter" and not result:
            raise Filtered
        result = tuple(result) if isinstance(result, list) else result
        return element if node.kind == "Filter" else tf.nest.map_structure(
            _tensor, result
        ), is_batch

    @contextmanager
    def _as_in_a_graph(self, fetch: Fetch) -> Iterator[None]:
        generators = fetch.generators
        live = generators.states(names := generators.of_python)

        def op_seeds(seed: int | None) -> tuple[int, int]:
            if seed is not None:
                seeding.seed_tensorflow(fetch.seed)  # this restarts each op's sequence
            return fetch.seed, next(self._ops) if seed is None else int(seed)

        def with_live_draws(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
            nonlocal live
            frozen = generators.states(names)
            generators.restore(live)
            self.is_in_graph = False
            try:
                return call(*arguments, **keywords)
            finally:
                self.is_in_graph = True
                live = generators.states(names)
                generators.restore(frozen)

        seeding.seed_tensorflow(fetch.seed)
        generators.reseed(0, names)
        self.is_in_graph = True
        try:
            with patched(
                (sys.modules["tensorflow.python.framework.random_seed"], "get_seed", op_seeds),
                *(
                    (sys.modules["tensorflow"], name, partial(with_live_draws, getattr(tf, name)))
                    for name in ("numpy_function", "py_function")
                ),
            ):
                yield
        finally:
            self.is_in_graph = False
            generators.restore(live)


def can_be_mapped(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bool:
    try:
        tf.data.Dataset.from_tensors(arguments).map(function)
    except Exception:
        return False
    return True


def _node_of(dataset: Any) -> _Node:
    if feed := getattr(dataset, "augviz_arguments", None):  # a result of augment_dataset
        is_opened = isinstance(feed.given, Dataset)
        given = _source("Opened", feed.examples()) if is_opened else _node_of(feed.given)
        return _Node("Augment", (given,), feed.stage)
    kind = type(dataset).__name__.lstrip("_").replace("Dataset", "")
    kind = _KINDS.get(kind, kind)
    if kind in _UNCHANGED:
        return _node_of(dataset._dataset if kind == "V1Adapter" else dataset._inputs()[0])
    details: dict[str, Callable[[], Any]] = {
        "Map": lambda: dataset._map_func._func,
        "Filter": lambda: dataset._predicate._func,
        "Zip": lambda: tf.nest.map_structure(lambda _: 0, dataset._datasets),
        "Cache": lambda: bool(dataset._filename.numpy()),
        "Batch": lambda: None,
        "Unbatch": lambda: None,
    }
    if kind in details:
        return _Node(kind, tuple(map(_node_of, dataset._inputs())), details[kind]())
    return _source(kind, dataset)


def _source(kind: str, dataset: Iterable[Any]) -> _Node:
    elements, held = [], 0
    for element in islice(dataset, _MOST_ELEMENTS):
        elements.append(element)
        held += sum(4 * int(tf.size(each)) for each in tf.nest.flatten(element))
        if held > _MOST_BYTES:
            break
    return _Node(kind, detail=elements)


def _twice(value: Any) -> Any:
    return tf.stack([value, value])


def _tensor(value: Any) -> Any:
    return value if value is None or tf.is_tensor(value) else tf.convert_to_tensor(value)
