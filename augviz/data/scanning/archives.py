"""List zip and tar archives, and read their entries in place.

No entry is ever extracted under its own name, so a malicious path cannot write anywhere.
"""

import os
import re
import tarfile
import weakref
import zipfile
from typing import IO, NamedTuple

from augviz.data.progress import track
from augviz.data.scanning.listing import kind_of, printable
from augviz.data.storage.file_slices import Part, check_unpacked_size, pinned, seekable
from augviz.data.storage.files import File, UnreadableError, describe

MAX_ENTRIES = 2_000_000
KINDS = (".zip", ".tar")
_ESCAPES = re.compile(r"^/|^\w:/|(^|/)\.\.(/|$)")
_OUTSIDE = "its path leads outside the archive"


class _Archive:
    def __init__(self, file: File) -> None:
        self._file = file
        self._opened: dict[int, zipfile.ZipFile] = {}

    @property
    def zip(self) -> zipfile.ZipFile:
        # Each process opens the zip itself, or forked workers would share one file position.
        if (process := os.getpid()) not in self._opened:
            stream = self._file.open()
            weakref.finalize(self, stream.close)
            self._opened[process] = zipfile.ZipFile(stream)
        return self._opened[process]


class _Entry(NamedTuple):
    archive: _Archive
    info: zipfile.ZipInfo

    def open(self) -> IO[bytes]:
        return self.archive.zip.open(self.info)


def entries(file: File) -> tuple[list[File], dict[str, str]]:
    """Return the files of an archive, and the reason for each entry that was skipped."""
    return _tar_entries(file) if kind_of(file.name) == ".tar" else _zip_entries(file)


def _tar_entries(file: File) -> tuple[list[File], dict[str, str]]:
    """List a tar archive. If it is damaged, the files before the damage are still returned."""
    whole, files, skipped = pinned(seekable(file)), list[File](), {}
    try:
        with whole.open() as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in track(archive, f"Listing {file.base}"):
                _check_count(file, len(files))
                name = printable(member.name).removeprefix("./")
                if _ESCAPES.search(name):
                    skipped[name] = _OUTSIDE
                elif member.issparse():  # its bytes are not contiguous
                    skipped[name] = "it is stored as a sparse file. Unpack the archive"
                elif member.isfile():
                    files.append(
                        File(name, member.size, Part(whole, member.offset_data, member.size))
                    )
                elif not member.isdir():
                    skipped[name] = "it is a link, and those in an archive are not followed"
            stream.seek(archive.offset)
            # tarfile stops silently at a header that is truncated or overwritten with zeros.
            if len(rest := stream.read(2**24)) < tarfile.BLOCKSIZE or rest.strip(b"\0"):
                raise tarfile.ReadError
    except (tarfile.TarError, OSError):
        if not files:
            raise UnreadableError(file.name, "it is not a tar archive, or is cut short") from None
        skipped[file.name] = f"it is damaged or cut short after {files[-1].name}"
    return files, skipped


def _zip_entries(file: File) -> tuple[list[File], dict[str, str]]:
    archive = _Archive(whole := seekable(file))
    try:
        with whole.open() as stream:
            if zipfile.is_zipfile(stream):
                _check_count(file, _stated_count(stream))
        infos = archive.zip.infolist()
    except zipfile.BadZipFile:
        raise UnreadableError(file.name, "it is not a zip archive, or is cut short") from None
    except Exception as error:
        raise UnreadableError(file.name, describe(error)) from None
    _check_count(file, len(infos))
    check_unpacked_size(file, sum(info.file_size for info in infos))
    files, skipped = [], {}
    for info in track(infos, "Listing the archive", len(infos)):
        # macOS writes UTF-8 names without setting the flag for them.
        raw = info.filename.encode("utf-8" if info.flag_bits & 0x800 else "cp437", "replace")
        name = raw.replace(b"\\", b"/").decode(errors="backslashreplace").removeprefix("./")
        if _ESCAPES.search(name):
            skipped[name] = _OUTSIDE
        elif info.flag_bits & 1:
            raise UnreadableError(file.name, "it needs a password. Unpack it, and give the folder")
        elif not name.endswith("/"):
            files.append(File(name, info.file_size, _Entry(archive, info)))
    return files, skipped


def _stated_count(stream: IO[bytes]) -> int:
    """Read the number of entries from a zip's end records. ZipFile would load every entry first."""
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - 2**17))  # a comment may follow them
    before, _, last = stream.read().rpartition(b"PK\x05\x06")
    wide = before[-76:]  # Zip64's record of 56 bytes, then its locator
    return int.from_bytes(wide[32:40] if wide.startswith(b"PK\x06\x06") else last[6:8], "little")


def _check_count(file: File, count: int) -> None:
    if count > MAX_ENTRIES:
        raise UnreadableError(file.name, f"it has {count:,} entries; the limit is {MAX_ENTRIES:,}")
