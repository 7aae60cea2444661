"""List the files of a folder, and tell their kinds apart."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from augviz.data.decoding import images
from augviz.data.progress import track
from augviz.data.storage.files import File, suffix_of
from augviz.errors import DataError

MAX_FILES = 5_000_000
ANNOTATIONS = frozenset(
    {".json", ".jsonl", ".ndjson", ".xml", ".txt", ".csv", ".tsv", ".yaml", ".yml"}
    | {".names", ".labels", ".pbtxt", ".cls"}
)
BUNDLES = frozenset({".npy", ".npz", ".parquet", ".arrow", ".tfrecord"})
"""The suffixes of files that hold both images and labels."""
OTHER_IMAGES = {".jxl", ".jp2", ".exr", ".hdr", ".psd", ".svg", ".dcm", ".dng", ".cr2", ".nef"}
KNOWN = images.SUFFIXES | ANNOTATIONS | BUNDLES | OTHER_IMAGES | {".flo"}
_RECORDS = re.compile(r"(\.(tfrecords?|tfrec|records?)(-\d+(-of-\d+)?)?|-\d{5}-of-\d{5})(\.gz)?$")
_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def kind_of(name: str) -> str:
    """Return a file's suffix, but ".tfrecord" or ".tar" for any way of naming those formats."""
    if (suffix := suffix_of(name)) in KNOWN:
        return suffix
    name = name.lower()
    return ".tar" if name.endswith(_TARS) else ".tfrecord" if _RECORDS.search(name) else suffix


def is_hidden(name: str) -> bool:
    """Whether a path is, or lies in, a hidden file or folder such as .git or __MACOSX."""
    return name.startswith((".", "__MACOSX")) or "/." in name or "/__MACOSX" in name


def files_under(root: Path, skipped: dict[str, str] | None = None) -> list[File]:
    """List a folder recursively. A subfolder that cannot be listed is added to `skipped`."""
    files, faults = [], {} if skipped is None else skipped
    for file in track(_walk(str(root), "", frozenset(), faults), "Listing files"):
        files.append(file)
        if len(files) > MAX_FILES:
            raise DataError(f"{root} holds more than {MAX_FILES:,} files. Open a subfolder.")
    return files


def _walk(
    folder: str, prefix: str, above: frozenset[str], skipped: dict[str, str]
) -> Iterator[File]:
    """Yield the files below a folder. Links are followed, unless they lead back to an ancestor."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        with os.scandir(folder) as listing:
            found = [entry for entry in listing if not is_hidden(entry.name)]
    except OSError as error:
        skipped[prefix or "./"] = str(error.strerror)
        return
    for entry in found:
        name = prefix + printable(entry.name)
        try:
            if entry.is_dir():
                yield from _walk(entry.path, f"{name}/", above | {real}, skipped)
            elif entry.is_file() or entry.is_symlink():
                yield File(name, entry.stat().st_size, entry.path)
        except OSError:  # a broken link, which is reported when it is read
            yield File(name, -1, entry.path)


def printable(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")
