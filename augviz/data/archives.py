"""Zip archives, read in place. Nothing is unpacked to disk, so no entry can land anywhere."""

import os
import re
import zipfile
from io import BytesIO
from typing import IO, NamedTuple

from augviz.data.files import File, UnreadableError, describe
from augviz.data.progress import track

MAX_ENTRIES = 2_000_000
MAX_UNPACKED_BYTES = 200 * 10**9
MAX_RATIO = 200
"""Of unpacked to packed size, once it unpacks to more than a gigabyte."""


class _Archive:
    def __init__(self, file: File) -> None:
        self._file = file
        self._opened: dict[int, zipfile.ZipFile] = {}

    @property
    def zip(self) -> zipfile.ZipFile:
        # A forked data loader would share its parent's place in the file.
        if (process := os.getpid()) not in self._opened:
            place = self._file.place
            self._opened[process] = zipfile.ZipFile(
                place if isinstance(place, str) else BytesIO(self._file.read(self._file.size))
            )
        return self._opened[process]


class _Entry(NamedTuple):
    archive: _Archive
    info: zipfile.ZipInfo

    def open(self) -> IO[bytes]:
        return self.archive.zip.open(self.info)


def entries(file: File) -> tuple[list[File], dict[str, str]]:
    """The files of an archive, and the entries that were passed over with their reasons."""
    archive = _Archive(file)
    try:
        with file.open() as stream:
            if zipfile.is_zipfile(stream):
                _check_count(file, _stated_count(stream))
        infos = archive.zip.infolist()
    except zipfile.BadZipFile:
        raise UnreadableError(file.name, "it is not a zip archive, or is cut short") from None
    except Exception as error:
        raise UnreadableError(file.name, describe(error)) from None
    _check_count(file, len(infos))
    unpacked = sum(info.file_size for info in infos)
    if unpacked > min(MAX_UNPACKED_BYTES, max(10**9, MAX_RATIO * file.size)):
        raise UnreadableError(
            file.name,
            f"it unpacks to {unpacked / 10**9:,.1f} GB. The limit is {MAX_UNPACKED_BYTES // 10**9} "
            f"GB, and above 1 GB {MAX_RATIO} times the archive's own size",
        )
    files, skipped = [], {}
    for info in track(infos, "Listing the archive", len(infos)):
        # macOS writes UTF-8 names without saying so.
        raw = info.filename.encode("utf-8" if info.flag_bits & 0x800 else "cp437", "replace")
        name = raw.replace(b"\\", b"/").decode(errors="backslashreplace").removeprefix("./")
        if re.search(r"^/|^\w:/|(^|/)\.\.(/|$)", name):
            skipped[name] = "its path leads outside the archive"
        elif info.flag_bits & 1:
            raise UnreadableError(file.name, "it needs a password. Unpack it, and give the folder")
        elif not name.endswith("/"):
            files.append(File(name, info.file_size, _Entry(archive, info)))
    return files, skipped


def _stated_count(stream: IO[bytes]) -> int:
    """From the archive's last records. ZipFile itself would first build every entry."""
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - 2**17))  # a comment may follow them
    before, _, last = stream.read().rpartition(b"PK\x05\x06")
    wide = before[-76:]  # Zip64's record of 56 bytes, then its locator
    return int.from_bytes(wide[32:40] if wide.startswith(b"PK\x06\x06") else last[6:8], "little")


def _check_count(file: File, count: int) -> None:
    if count > MAX_ENTRIES:
        raise UnreadableError(file.name, f"it has {count:,} entries; the limit is {MAX_ENTRIES:,}")
