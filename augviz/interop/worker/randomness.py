"""Find faults of randomness that one sample cannot show.

Examples are loader workers that repeat each other's draws, epochs that repeat, and draws that are
frozen into a TensorFlow graph.
"""

import re
from collections.abc import Callable
from typing import Any

from augviz.interop.introspection import lines
from augviz.interop.introspection.loaders import Named, is_for_training, workers
from augviz.interop.introspection.loaders.base import Fetch
from augviz.interop.introspection.loaders.datasets import Indexed
from augviz.interop.introspection.loaders.tf_data import TfData, can_be_mapped
from augviz.interop.introspection.outputs import digest_of
from augviz.interop.introspection.reading import ReadLog
from augviz.interop.introspection.seeding import Generators
from augviz.interop.introspection.steps import Step
from augviz.interop.libraries.generic.datasets import DatasetAdapter
from augviz.interop.libraries.generic.functions import Adapter
from augviz.pipeline.received import Randomness, Repeat
from augviz.runtime.lazy import tf
from augviz.runtime.users_code import described

_DRAWS = re.compile(r"rand|\brng\b|choice|uniform|shuffle", re.I)
_TRIES = 16


def examine(
    found: Named, adapter: Adapter, generators: Generators, index: int, run: Callable[[], Any]
) -> Randomness:
    """Test a pipeline's randomness. `run` runs one sample, which is at `index` in a dataset."""
    names = [step.title for step in adapter.root.walk() if _is_random(step)]
    earlier: list[object] = [None]

    def after(line: lines.SourceLine, _: object) -> None:
        digests = generators.digests()
        has_drawn = earlier[0] not in (None, digests) and _DRAWS.search(line.code)
        names.extend([line.name] if has_drawn or "stateless_" in line.code else [])
        earlier[0] = digests

    with lines.following(after):
        result = run()
    facts = Randomness(is_for_training(found), next(iter(names), ""), found.is_augmented_later)
    loader = adapter.loader if isinstance(adapter, DatasetAdapter) else None
    if isinstance(loader, TfData):
        return _of_tf_data(facts, loader, generators, index)
    if isinstance(loader, Indexed):
        return _of_workers(facts, loader, generators, index)
    if result == "EagerTensor" and can_be_mapped(adapter.function, adapter.arguments):
        mapped = TfData(tf.data.Dataset.from_tensors(adapter.arguments).map(adapter.function))
        return facts._replace(frozen_at=_frozen_line(mapped, generators, 0))
    return facts._replace(unchecked=(_ONLY_A_TRANSFORM,))


_ONLY_A_TRANSFORM = (
    "This is only a transform. The code that reads your files, and your loader's workers, are not "
    "checked. To check them, name the loader or the whole script."
)


def _is_random(step: Step) -> bool:
    chance = getattr(step.transform, "p", None)
    if isinstance(chance, float | int) and chance < 1:
        return chance > 0 and step.name not in ("NoOp", "Lambda", "ToGray", "RandomGrayscale")
    return "Rand" in step.name and not (chance == 1 and "Flip" in step.name)


def _fetch(generators: Generators, index: int, seed: int) -> Fetch:
    return Fetch(index, 0, seed, generators, ReadLog(keeps_pixels=False))


def _of_workers(
    facts: Randomness, source: Indexed, generators: Generators, index: int
) -> Randomness:
    if source.loader is None:
        lack = "There is no DataLoader here, so workers are not checked. Name the loader for that."
        return facts._replace(unchecked=(lack,) * (source.title != "Keras"))
    if not source.loader.num_workers:
        return facts

    def varies_with(name: str) -> bool:
        digests = set()
        for seed in range(_TRIES):
            generators.reseed(seed // 4)
            generators.reseed(_TRIES + seed, [name])
            digests.add((seed // 4, digest_of(source.fetch(_fetch(generators, index, 0)))))
        return len(digests) > _TRIES // 4

    try:
        before = generators.digests()
        for seed in range(4):
            source.fetch(_fetch(generators, index, seed))
        used = [name for name, own in generators.digests().items() if own != before[name]]
        repeats = list(workers.repeats_of(source, index, [*filter(varies_with, used)]))
    except Exception as error:
        return facts._replace(unchecked=(f"Its workers could not be run: {described(error)}",))
    return facts._replace(repeats=tuple(repeats[:1]))


def _of_tf_data(facts: Randomness, data: TfData, generators: Generators, index: int) -> Randomness:
    def before_caches(seed: int) -> tuple[int, ...]:
        generators.reseed(seed)
        return tuple(data.before_caches(_fetch(generators, index, seed)))

    def output(seed: int) -> int:
        generators.reseed(seed)
        return digest_of(data.fetch(_fetch(generators, index, seed)))

    is_cached = data.has_cache and len(set(map(before_caches, range(_TRIES)))) > 1
    frozen_at = _frozen_line(data, generators, index)
    facts = facts._replace(frozen_at=frozen_at, is_cached=is_cached, is_own_feed=data.is_own_feed)
    varies = len(set(map(output, range(_TRIES)))) > 1
    if not varies and data.is_whole:
        return facts
    if (is_repeated := data.repeats_epochs()) is None:
        lack = "Its real epochs were not compared, since that would write its cache file."
        return facts._replace(may_vary_unseen=not data.is_whole, unchecked=(lack,))
    if varies:
        return facts._replace(repeats=(Repeat("", False, True, is_in_workers=False),) * is_repeated)
    return facts._replace(may_vary_unseen=facts.may_vary_unseen or not is_repeated)


def _frozen_line(data: TfData, generators: Generators, index: int) -> str:
    """Name the first line that draws from Python or NumPy while a graph would be traced.

    Such a draw happens only once, so every sample gets the same value.
    """
    names, found = generators.of_python, list[str]()
    generators.reseed(0, names)
    at_first = generators.digests(names)

    def after(line: lines.SourceLine, _: object) -> None:
        if data.is_in_graph and _DRAWS.search(line.code) and generators.digests(names) != at_first:
            found.append(line.name)
        if data.is_in_graph:
            generators.reseed(0, names)

    with lines.following(after):
        data.fetch(_fetch(generators, index, 0))
    return next(iter(found), "")
