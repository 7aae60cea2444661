"""A program is one compiled function on NumPy arrays, which is kept on disk and can be let go."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from augviz.engine import cache, machine_code
from augviz.engine.buffers import padded
from augviz.engine.session import Call, as_function
from augviz.environment import CORES
from augviz.kernels.arrays import Tensor
from augviz.kernels.xla import call_module
from augviz.lazy import tf

MOST_LOADED = 160
"""Each takes a few megabytes, and up to 400 of the 65,530 mappings that Linux gives a process."""

_LOCK = threading.Lock()
_KNOWN: WeakValueDictionary[Hashable, Program] = WeakValueDictionary()
_LOADED: LRUCache[Program, None] = LRUCache(MOST_LOADED)
_COMPILERS = threading.Semaphore(min(CORES, 8))


class Definition(NamedTuple):
    function: Callable[..., Sequence[Tensor]]
    specs: Sequence[tf.TensorSpec]
    notes: Any = None
    """JSON data that callers need, and that only tracing tells."""
    example: Sequence[Sequence[int]] | None = None
    """Shapes for a first call, if `specs` leave some open. XLA then compiles only inner calls."""


class _Graph(NamedTuple):
    """A traced definition."""

    definition: bytes
    inputs: list[tuple[list[int] | None, str]]
    example: list[list[int]]
    outputs: list[str]
    functions: list[str]
    notes: Any
    seconds: float

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> _Graph | None:
        """Takes its own out of `files`."""
        if not {"graph", "about.json"} <= set(files):
            return None
        return cls(files.pop("graph"), *json.loads(files.pop("about.json")))

    def as_files(self) -> dict[str, bytes]:
        return {"graph": self.definition, "about.json": json.dumps(self[1:]).encode()}


class Program:
    """Made by `program`. It is traced, compiled or read from disk when it is first needed.

    The cache may hold its graph, that graph with its machine code, and a prebuilt pair of both.
    """

    def __init__(self, define: Callable[..., Definition], key: Sequence[Any], on_gpu: bool) -> None:
        self._define, self._key, self._on_gpu = define, key, on_gpu
        self._name = f"{define.__qualname__}{key!r}"
        self._compiled_name = f"compiled {self._name}"
        self._prebuilt_name = f"prebuilt {self._name}"
        self._tracing, self._loading = threading.Lock(), threading.Lock()
        self._graph: _Graph | None = None
        self._call: Call | None = None
        self._loader: threading.Thread | None = None

    def __call__(self, *arguments: Any) -> list[np.ndarray]:
        """An argument that falls short of a fixed shape is padded with zeros."""
        call, pairs = self.load(), zip(arguments, self.inputs, strict=True)
        return call(*(padded(argument, shape, dtype) for argument, (shape, dtype) in pairs))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(program, on_gpu=self._on_gpu), (self._define, *self._key)

    @property
    def notes(self) -> Any:
        return self._traced().notes

    @property
    def inputs(self) -> list[tuple[Any, str]]:
        """The shape and type of each argument."""
        return self._traced().inputs

    @property
    def seconds(self) -> float:
        """What making it took, whenever that was. 0 until it is needed."""
        return self._graph.seconds if self._graph else 0

    @property
    def is_loaded(self) -> bool:
        return self._call is not None

    @property
    def is_kept(self) -> bool:
        """Whether its machine code goes into the cache."""
        return machine_code.is_available() and not self._on_gpu

    @property
    def is_compiled(self) -> bool:
        """Whether it is loaded, or can be in a moment."""
        if self.is_loaded or self.is_prebuilt:
            return True
        return self.is_kept and cache.has(self._compiled_name)

    @property
    def is_prebuilt(self) -> bool:
        return self.is_kept and cache.has(self._prebuilt_name)

    def prebuild(self) -> None:
        """Compile it into the cache by way of StableHLO, from which it loads three times as fast.

        That is for a process that soon ends, since TensorFlow keeps 4 MB for each function that it
        lowers. Nor is it for float pixels, whose last bit would show constants folded another way.
        """
        graph = _trace(partial(self._define, *self._key), self._name, lowers=True)
        self._built(graph, self._prebuilt_name)

    def load(self) -> Call:
        if self._call is None:
            with self._loading:
                self._call = self._call or self._read() or self._compile()
        with _LOCK:
            _LOADED[self] = None
        return self._call

    def begin_loading(self, patience: float | None) -> threading.Thread | None:
        """On a thread, unless it needs a compiler and none is free within so many seconds."""
        needs_compiler = self._loader is None and not self.is_compiled
        if needs_compiler and not _COMPILERS.acquire(timeout=patience):
            return None

        def load() -> None:
            with suppress(Exception):  # whoever calls the program meets it again
                self.load()
            if needs_compiler:
                _COMPILERS.release()

        with _LOCK:
            if self._loader is None:
                self._loader = threading.Thread(target=load, name="augviz compiling", daemon=False)
                self._loader.start()
            elif needs_compiler:
                _COMPILERS.release()
        return self._loader

    def _traced(self) -> _Graph:
        with self._tracing:
            self._graph = self._graph or _Graph.from_files(cache.read(self._name))
            if self._graph is None:
                self._graph = _trace(partial(self._define, *self._key), self._name)
                cache.write(self._name, self._graph.as_files())
            return self._graph

    def _read(self) -> Call | None:
        if not self.is_kept:
            return None
        files = cache.read(self._prebuilt_name) or cache.read(self._compiled_name)
        if not (graph := _Graph.from_files(files)):
            return None
        try:
            with machine_code.offered(files):
                call = _started(graph, self._on_gpu)
        except tf.errors.OpError:  # code may be whole, and yet unfit for this process
            cache.discard(self._prebuilt_name)
            return None
        self._graph = graph
        return call

    def _compile(self) -> Call:
        self._graph, call = self._built(self._traced(), self._compiled_name)
        return call

    def _built(self, graph: _Graph, entry: str) -> tuple[_Graph, Call]:
        started = time.perf_counter()
        call = _started(graph, self._on_gpu)
        graph = graph._replace(seconds=graph.seconds + time.perf_counter() - started)
        if code := machine_code.collect(graph.functions):
            cache.write(entry, graph.as_files() | code)
        return graph, call


def program(define: Callable[..., Definition], *key: Hashable, on_gpu: bool = False) -> Program:
    """The program that `define(*key)` describes. The key's `repr` names it on disk."""
    with _LOCK:
        found = _KNOWN.get((define, key, on_gpu))
        if found is None:
            found = _KNOWN[define, key, on_gpu] = Program(define, key, on_gpu)
        return found


def prepare(programs: Iterable[Program], patience: float | None = None) -> list[Program]:
    """Load programs side by side, and return those that need longer than `patience` to compile.

    Nothing is queued, so what nobody asks for again is never compiled.
    """
    started = time.monotonic()

    def left() -> float | None:
        return None if patience is None else max(0, started + patience - time.monotonic())

    wanted = list(programs)
    with _LOCK:  # or loading the others could push these out
        _LOADED.update((each, None) for each in wanted if each.is_loaded)
    missing = [each for each in wanted if not each.is_loaded]
    on_disk = {each: each.begin_loading(left()) for each in missing if each.is_compiled}
    others = {each: each.begin_loading(left()) for each in missing if each not in on_disk}
    loaders = on_disk | others
    for each, loader in loaders.items():
        if loader:
            loader.join(None if each in on_disk else left())
    return [each for each, loader in loaders.items() if not loader or loader.is_alive()]


def _trace(define: Callable[[], Definition], name: str, lowers: bool = False) -> _Graph:
    started = time.perf_counter()
    function, specs, notes, example = define()
    if example is None:
        function = _lowered(function, specs) if lowers else function
        named = jitted(function, f"program_{sha256(name.encode()).hexdigest()[:16]}")
        function = named.get_concrete_function(*specs)
    with tf.Graph().as_default() as graph:
        inputs = [
            tf.compat.v1.placeholder(spec.dtype, spec.shape, f"input_{number}")
            for number, spec in enumerate(specs)
        ]
        outputs = [tf.identity(each).name for each in function(*inputs)]
    message = graph.as_graph_def()
    shapes = [list(shape) for shape in example or [spec.shape for spec in specs]]
    pairs = zip(shapes, specs, strict=True)
    return _Graph(
        message.SerializeToString(),
        [(None if example else shape, spec.dtype.name) for shape, spec in pairs],
        shapes,
        outputs,
        [each.signature.name for each in message.library.function],
        json.loads(json.dumps(notes)),
        time.perf_counter() - started,
    )


def _lowered(function: Callable[..., Any], specs: Sequence[tf.TensorSpec]) -> Callable[..., Any]:
    named = jitted(function, "to_lower")
    results = named.get_concrete_function(*specs).structured_outputs
    with tf.device("CPU"):
        module = named.experimental_get_compiler_ir(*specs)(stage="stablehlo_serialized")
    return lambda *arguments: call_module(module, arguments, results)


def jitted(function: Callable[..., Any], name: str) -> Any:
    def named(*arguments: Tensor) -> Any:
        return function(*arguments)

    named.__name__ = name  # by which its machine code is known
    return tf.function(named, jit_compile=True, autograph=False)


def _started(graph: _Graph, on_gpu: bool) -> Call:
    inputs = [f"input_{number}:0" for number in range(len(graph.inputs))]
    call = as_function(graph.definition, inputs, graph.outputs, on_gpu)
    pairs = zip(graph.example, graph.inputs, strict=True)
    call(*(np.zeros(shape, dtype) for shape, (_, dtype) in pairs))  # XLA compiles or reads now
    return call
