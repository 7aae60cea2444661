"""`File`: one file of a dataset, which may be on disk, in an archive or in an upload."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from augviz.data.progress import track
from augviz.errors import DataError, shorten

MAX_ANNOTATION_BYTES = 1_500 * 10**6
"""The size limit for a file that labels a whole dataset. The largest of LVIS has 1.1 GB."""
MAX_SIDECAR_BYTES = 50 * 10**6
"""The size limit for a file that labels one image or names the classes."""
Stamp = tuple[int, ...]
"""A file's size, times and inode, which change whenever the file does."""


class UnreadableError(DataError):
    """One file or record cannot be read. Readers usually skip it and log the reason."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name, self.reason = name, reason

    def __str__(self) -> str:
        return f"Cannot read {self.name}: {self.reason}."


class Archived(Protocol):
    def open(self) -> IO[bytes]: ...


class File(NamedTuple):
    name: str
    """The file's path within the dataset, with forward slashes."""
    size: int
    """The size in bytes, or -1 if it is not known until the file is read."""
    place: str | bytes | Archived
    """A path on disk, the content itself, or an archive's entry."""

    @classmethod
    def at(cls, path: Path, name: str) -> "File":
        try:
            return cls(name, path.stat().st_size, str(path))
        except OSError as error:
            raise UnreadableError(str(path), str(error.strerror)) from None

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def base(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return self.base.rpartition(".")[0] or self.base

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @property
    def is_on_disk(self) -> bool:
        return isinstance(self.place, str)

    @property
    def stamp(self) -> Stamp:
        """The file's current stamp. It is empty if the file is not, or is no longer, on disk."""
        return stamp_of(self.place) if isinstance(self.place, str) else ()

    def open(self) -> IO[bytes]:
        if isinstance(self.place, str):
            return open(self.place, "rb")  # noqa: PTH123 (a Path takes longer to make)
        return BytesIO(self.place) if isinstance(self.place, bytes) else self.place.open()

    def require_at_most(self, limit: int) -> None:
        if self.size > limit:
            sizes = (
                f"{self.size / 10**6:,.0f} MB, and the limit for such a file is {limit // 10**6:,}"
            )
            raise UnreadableError(self.name, f"it has {sizes} MB")

    def read(self, limit: int) -> bytes:
        self.require_at_most(limit)
        try:
            with self.open() as file:
                # Use the current size, or a file that has grown since listing would be cut short.
                size = os.fstat(file.fileno()).st_size if self.is_on_disk else self.size
                self._replace(size=size).require_at_most(limit)
                return file.read(size)
        except Exception as error:  # each decompressor has its own errors
            raise UnreadableError(self.name, describe(error)) from None

    def text(self, limit: int = MAX_SIDECAR_BYTES) -> str:
        try:
            return self.read(limit).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise UnreadableError(self.name, "it is not UTF-8 text. Save it as UTF-8") from None

    def head(self, count: int) -> bytes:
        """Return the first `count` bytes, or empty bytes if the file cannot be read."""
        with suppress(Exception), self.open() as stream:
            return stream.read(count)
        return b""

    def xml(self, limit: int) -> Element:
        """Parse XML, with tag and attribute names in lower case and tags without a namespace."""
        content = self.read(limit).removeprefix(BOM_UTF8).lstrip()
        try:
            root: Element = ElementTree.fromstring(content)
        except DefusedXmlException:
            raise UnreadableError(
                self.name, "it defines XML entities, which are not read"
            ) from None
        except (ParseError, LookupError, ValueError) as error:
            raise UnreadableError(self.name, f"it is not valid XML: {error}") from None
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2].lower()
            element.attrib = {key.lower(): value for key, value in element.attrib.items()}
        return root

    def json(self, limit: int, each_object: Callable[[dict[str, Any]], Any] = dict) -> Any:
        """Parse JSON with keys in lower case. Dicts of flags keep theirs, which are class names."""
        content, entries = self.read(limit), track(count(), f"Reading {self.base}")

        def read_object(record: dict[str, Any]) -> Any:
            next(entries)
            is_lower = "".join(record).islower() or all(
                isinstance(v, bool) for v in record.values()
            )
            return each_object(record if is_lower else {k.lower(): v for k, v in record.items()})

        try:
            return json.loads(content, object_hook=read_object)
        except json.JSONDecodeError as error:
            reason = (
                f"it is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})"
            )
        except UnicodeDecodeError:
            reason = "it is not UTF-8 text. Save it as UTF-8"
        except (ValueError, RecursionError) as error:
            reason = describe(error)
        raise UnreadableError(self.name, reason)


@contextmanager
def parsing(name: str, expected: str) -> Iterator[None]:
    """Turn the errors from interpreting a file's entries into an `UnreadableError`.

    `expected` names the expected format in the message, such as "COCO's".
    """
    try:
        yield
    except UnreadableError:
        raise
    except KeyError as error:
        raise UnreadableError(name, f"an entry lacks {error}") from None
    except ValueError as error:
        raise UnreadableError(name, str(error)[:200]) from None
    except (TypeError, AttributeError, IndexError, OverflowError, RecursionError):
        raise UnreadableError(name, f"an entry is not of {expected} form") from None


def stamp_of(path: str | Path) -> Stamp:
    """Return a file's stamp. It includes ctime, since a copy can keep the old file's mtime."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path takes longer to make)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def checked_path(given: object, wanted: str, advice: str = "") -> Path:
    """Return an argument as a path, or raise `DataError`.

    In the message, `wanted` says what the argument takes, and `advice` what to do with other types.
    """
    if not isinstance(given, str | bytes | os.PathLike):
        kind = "None" if given is None else f"an object of type {type(given).__name__}"
        raise DataError(f"{wanted}, and got {kind}. {advice}".strip())
    if not (text := os.fsdecode(given)) or "\0" in text:
        raise DataError(f"{wanted}, and {shorten(given)} is not one.")
    return Path(text)


def suffix_of(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return dot + suffix.lower() if dot and "/" not in suffix else ""


def describe(error: Exception) -> str:
    """Return the reason to show to the user for an error in reading a file."""
    if isinstance(error, UnreadableError):
        return error.reason
    return getattr(error, "strerror", None) or f"the file is damaged ({str(error).strip()[:200]})"
