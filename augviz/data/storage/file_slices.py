"""Read files that are byte ranges of a larger file, as in a tar archive or a TFRecord."""

import bz2
import gzip
import lzma
import os
import tempfile
import weakref
from collections.abc import Callable
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import IO, Any, NamedTuple

from augviz.data.storage.files import File, Stamp, UnreadableError, describe, stamp_of

MAX_UNPACKED_BYTES = 200 * 10**9
MAX_RATIO = 200
"""The highest compression ratio allowed for a file that unpacks to more than a gigabyte."""
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


class Part(NamedTuple):
    """A byte range of a file, which can be opened like a file of its own."""

    whole: File
    start: int
    size: int

    def open(self) -> IO[bytes]:
        return BufferedReader(_Window(self.whole.open(), self.start, self.size))


class _Window(RawIOBase):
    """A byte range of a stream, which is read on demand."""

    def __init__(self, stream: IO[bytes], start: int, size: int) -> None:
        self._stream, self._start, self._size, self._position = stream, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._stream.seek(self._start + self._position)
        room = memoryview(buffer)[: max(0, self._size - self._position)]
        count: int = self._stream.readinto(room)  # type: ignore[attr-defined]
        self._position += count
        return count

    def close(self) -> None:
        self._stream.close()
        super().close()


class _PinnedFile(NamedTuple):
    """A file on disk that refuses to open after a change, since its offsets would be wrong."""

    name: str
    path: str
    size_and_date: Stamp

    def open(self) -> IO[bytes]:
        if stamp_of(self.path)[:2] not in (self.size_and_date, ()):
            reason = f"{self.name} has changed since it was opened. Open the dataset again"
            raise UnreadableError(self.name, reason)
        return Path(self.path).open("rb")


class _Spool:
    """A temporary file that is deleted when nothing refers to it any more."""

    def __init__(self) -> None:
        handle, name = tempfile.mkstemp(prefix="augviz-")
        os.close(handle)
        self.path = Path(name)
        weakref.finalize(self, _remove, self.path, os.getpid())

    def open(self) -> IO[bytes]:
        return self.path.open("rb")


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker must not delete its parent's file
        path.unlink(missing_ok=True)


def seekable(file: File) -> File:
    """Return a file that allows cheap seeking: the file itself, or an unpacked temporary copy."""
    try:
        with file.open() as stream:
            head = stream.read(8)
        unpacker = next((own for magic, own in _UNPACKERS.items() if head.startswith(magic)), None)
        if not unpacker and isinstance(file.place, str | bytes | Part):
            return file
        spool, size = _Spool(), 0
        with file.open() as stream, spool.path.open("wb") as copy:
            source = unpacker(stream) if unpacker else stream
            while block := source.read(2**22):
                check_unpacked_size(file, size := size + copy.write(block))
        return File(file.name, size, spool)
    except Exception as error:  # each decompressor has its own errors
        raise UnreadableError(file.name, describe(error)) from None


def pinned(file: File) -> File:
    """Wrap a file on disk so that it refuses to open once it has been replaced."""
    if not isinstance(file.place, str):
        return file
    return file._replace(place=_PinnedFile(file.name, file.place, file.stamp[:2]))


def check_unpacked_size(file: File, unpacked: int) -> None:
    if unpacked > min(MAX_UNPACKED_BYTES, max(10**9, MAX_RATIO * file.size)):
        raise UnreadableError(
            file.name,
            f"it unpacks to {unpacked / 10**9:,.1f} GB or more. The limit is "
            f"{MAX_UNPACKED_BYTES // 10**9} GB, and above 1 GB {MAX_RATIO} times its own size",
        )
