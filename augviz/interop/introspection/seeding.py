"""Seed, save and restore every random generator that a user's code is likely to draw from."""

import pickle
import random
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any

import numpy as np

from augviz.interop.introspection.patching import patched
from augviz.interop.introspection.reachable import Reached

States = Mapping[str, Any]

_CLASSES = (
    ("random", "Random"),
    ("numpy.random", "RandomState"),
    ("numpy.random", "Generator"),
    ("torch", "Generator"),
    ("keras.src.random.seed_generator", "SeedGenerator"),
    ("tensorflow.python.ops.stateful_random_ops", "Generator"),
)


def seed_of(*names: object) -> int:
    """Derive a 31-bit seed from any values. It is the same in every process."""
    return int.from_bytes(blake2b(repr(names).encode(), digest_size=4).digest()) >> 1


def is_generator(value: Any) -> bool:
    loaded = (getattr(sys.modules[home], name) for home, name in _CLASSES if home in sys.modules)
    return issubclass(type(value), tuple(loaded)) and type(value) is not random.SystemRandom


class Generators:
    """The global random generators, and any others among the reached objects."""

    def __init__(self, reached: Iterable[Reached]) -> None:
        self.by_name: dict[str, Any] = {"random": random, "numpy.random": np.random}
        if torch := sys.modules.get("torch"):
            self.by_name["torch"] = torch.default_generator
        if keras := sys.modules.get("keras.src.random.seed_generator"):
            self.by_name["keras.random"] = keras.global_seed_generator()
        self.by_name |= {each.name: each.value for each in reached if is_generator(each.value)}
        # Generators in the same state, as for an image and its mask, must keep getting one seed.
        digests = self.digests()
        self._numbers = {name: [*digests.values()].index(own) for name, own in digests.items()}

    @property
    def of_python(self) -> list[str]:
        """The names of the generators that a TensorFlow graph cannot draw from."""
        return [name for name, each in self.by_name.items() if not hasattr(each, "state")]

    def reseed(self, seed: int, names: Iterable[str] | None = None) -> None:
        for name in self.by_name if names is None else names:
            _seed(self.by_name[name], seed_of(seed, self._numbers[name]))
        if names is None and (cv2 := sys.modules.get("cv2")):
            cv2.setRNGSeed(seed)

    def states(self, names: Iterable[str] | None = None) -> States:
        return {name: _state(self.by_name[name]) for name in names or self.by_name}

    def digests(self, names: Iterable[str] | None = None) -> dict[str, int]:
        return {name: zlib.crc32(pickle.dumps(own)) for name, own in self.states(names).items()}

    def restore(self, states: States) -> None:
        for name, state in states.items():
            _restore(self.by_name[name], state)

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Restore all generators after this block, so that the user's later draws are unchanged."""
        states, tf = self.states(), sys.modules.get("tensorflow")
        seed = sys.modules["tensorflow.python.eager.context"].global_seed() if tf else None
        try:
            yield
        finally:
            self.restore(states)
            if tf:
                tf.random.set_seed(seed)


@contextmanager
def seeding_new_generators() -> Iterator[None]:
    """Make generators that are created without a seed take one from `random`, and so repeat."""
    make, reseed, reseed_numpy = np.random.default_rng, random.Random.seed, np.random.seed

    def chosen(seed: Any) -> Any:
        return random.getrandbits(32) if seed is None else seed

    with patched(
        (np.random, "default_rng", lambda seed=None: make(chosen(seed))),
        (np.random, "seed", lambda seed=None: reseed_numpy(chosen(seed))),
        (random.Random, "seed", lambda own, a=None, version=2: reseed(own, chosen(a), version)),
    ):
        yield


def seed_tensorflow(seed: int) -> None:
    """Set TensorFlow's global seed, if it is loaded. This clears its caches, so it is slow."""
    if tf := sys.modules.get("tensorflow"):
        tf.random.set_seed(seed)


def _seed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    elif hasattr(generator, "state"):
        generator.state.assign([seed] + [0] * (generator.state.shape[0] - 1))
    else:
        getattr(generator, "manual_seed", generator.seed)(seed)


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if hasattr(generator, "state"):
        return generator.state.numpy()
    state = generator.getstate() if hasattr(generator, "getstate") else generator.get_state()
    return state.numpy() if hasattr(state, "numpy") else state


def _restore(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif hasattr(generator, "state"):
        generator.state.assign(state)
    elif hasattr(generator, "manual_seed"):
        generator.set_state(sys.modules["torch"].from_numpy(state))
    else:
        (getattr(generator, "setstate", None) or generator.set_state)(state)
