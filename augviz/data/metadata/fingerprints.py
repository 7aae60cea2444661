"""Short hashes that tell whether two openings, perhaps on two machines, have the same data.

They use the names and sizes of files and not their content, so they are cheap to compute.
"""

from collections.abc import Iterable
from hashlib import sha256

from augviz.data.metadata.index import Index
from augviz.data.metadata.reading_log import ReadingLog
from augviz.data.storage.files import File


def of_images(index: Index) -> str:
    """Hash the images' names and file sizes."""
    return _digest(sorted((p.name, getattr(p.source, "size", 0)) for p in index.photos))


def of_labels(index: Index, log: ReadingLog, files: Iterable[File]) -> str:
    """Hash each photo's classes and split, and the names and sizes of the label files."""
    names = log.taken | set(log.masks)
    sizes = sorted((file.name, file.size) for file in files if file.name in names)
    labels = sorted((p.name, p.class_name, p.split, p.objects) for p in index.photos)
    return _digest((sizes, labels, index.class_names))


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:12]
