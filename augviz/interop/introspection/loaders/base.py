"""What all datasets and loaders have in common."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from augviz.interop.introspection.reading import Reading
from augviz.interop.introspection.seeding import Generators


class Fetch(NamedTuple):
    number: int
    """The sample's index."""
    epoch: int
    seed: int
    """The generators have been seeded with it."""
    generators: Generators
    reading: Reading


class Filtered(Exception):
    """The dataset leaves this sample out."""


class Loader:
    title: str
    """Of its library."""
    function_name: str
    """What its own code is called, as a step."""
    is_batched = False
    """It reads a whole batch at a time, of which the first row is taken."""
    stacks_samples = False
    """It makes batches in a way that needs all arrays to have one shape."""
    roots: Mapping[str, Any]
    """From which its transforms, generators and arrays can be reached."""

    def __len__(self) -> int:
        """How many samples can be asked for."""
        raise NotImplementedError

    def fetch(self, fetch: Fetch) -> Any:
        """One sample as the model gets it, without a batch axis."""
        raise NotImplementedError
