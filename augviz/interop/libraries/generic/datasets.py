"""Run a dataset or loader, which reads its own image and labels for each sample."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from augviz.data.samples import Sample
from augviz.errors import DataError
from augviz.interop.introspection import outputs
from augviz.interop.introspection.callers import Caller
from augviz.interop.introspection.loaders.base import Fetch, Loader
from augviz.interop.introspection.outputs import Returned
from augviz.interop.introspection.pictures import image_in, is_picture
from augviz.interop.introspection.reachable import reachable
from augviz.interop.introspection.reading import ReadLog, worth_watching
from augviz.interop.introspection.steps import Step
from augviz.interop.libraries.generic.functions import Adapter, Form, SampleContext
from augviz.interop.messages import Source


class DatasetAdapter(Adapter):
    reads_files = True

    def __init__(self, loader: Loader) -> None:
        self.loader, self.title = loader, loader.title
        self.box_format = ""
        self.reading = ReadLog(keeps_pixels=False)
        """The reads of the latest sample."""
        self._watched = worth_watching(reachable(loader.roots))
        super().__init__(Step.of(Caller(loader.fetch, loader.function_name, ())))

    @property
    def roots(self) -> Mapping[str, Any]:
        return self.loader.roots

    def unsupported_labels(self) -> dict[str, str]:
        return {}

    def image_forms(self) -> list[Form]:
        return [lambda image: image]

    def call(
        self, pipeline: Callable[..., Any], image: Any, sample: Sample, context: SampleContext
    ) -> Returned:
        if not (source := context.source):
            raise DataError("it reads its own files, and this is not one of them")
        is_replaced = source.origin.can_be_replaced and not source.shows(image)
        reading = ReadLog(False, source.place, image if is_replaced else None)
        with self.watching(reading):
            result = pipeline(
                Fetch(source.number, sample.epoch, context.seed, context.generators, reading)
            )
        return outputs.returned(result, self.box_format)

    @contextmanager
    def watching(self, reading: ReadLog) -> Iterator[None]:
        self.reading = reading
        with reading.watching(self._watched):
            yield

    def step_inputs(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """If no read has been seen, treat the input of the first transform as the image read."""
        if self.reading.reads or not is_picture(image_in(arguments or keywords)):
            return arguments, keywords
        stored = self.reading.stored
        return tuple(map(stored, arguments)), {key: stored(each) for key, each in keywords.items()}

    def is_composite(self, source: Source) -> bool:
        """Whether the latest sample read more photos than usual, as a mosaic or a mixup does."""
        reads = self.reading.reads
        if self.loader.is_batched or source.place >= len(reads):
            return False
        return sum(each.kind == reads[source.place].kind for each in reads) > source.reads_alike
