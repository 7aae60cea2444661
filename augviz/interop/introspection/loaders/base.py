"""The interface through which augviz fetches one sample from any dataset or loader."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from augviz.interop.introspection.reading import ReadLog
from augviz.interop.introspection.seeding import Generators


class Fetch(NamedTuple):
    """A request for one sample."""

    number: int
    """The sample's index."""
    epoch: int
    seed: int
    """The seed that the generators have already been given."""
    generators: Generators
    reading: ReadLog


class Filtered(Exception):
    """Raised when the dataset drops the requested sample."""


class Loader:
    title: str
    """The name of the library that it comes from."""
    function_name: str
    """The name under which the dataset's own code is shown as a step."""
    is_batched = False
    """True if it reads a whole batch at a time. The first row is then used as the sample."""
    stacks_samples = False
    """True if its batching needs every sample's arrays to have the same shapes."""
    roots: Mapping[str, Any]
    """The objects from which its transforms, random generators and arrays can be reached."""

    def __len__(self) -> int:
        """Return the number of samples that can be fetched."""
        raise NotImplementedError

    def fetch(self, fetch: Fetch) -> Any:
        """Return one sample as the model gets it, without a batch axis."""
        raise NotImplementedError
