"""Find the image that an annotation refers to.

The annotation's path is only looked up among the dataset's file names and is never opened, so it
cannot reach a file outside the dataset.
"""

import posixpath
import re
from collections.abc import Callable
from urllib.parse import unquote

from augviz.data.metadata.conventions import split_named, split_of, split_within, without_roles
from augviz.data.storage.files import File, UnreadableError, suffix_of
from augviz.runtime.caching import cached_property
from augviz.text import composed, folded

_ADDRESS = re.compile(r"[a-z][a-z\d]+://|/data/(upload|local-files)/")
_UPLOAD_PREFIX = re.compile(r"^[\da-f]{8}(-|__)")  # Label Studio adds this to uploaded files


class ImageFinder:
    def __init__(self, pictures: list[File]) -> None:
        self._pictures = pictures

    def find(self, reference: str, near: str = "", split: str = "") -> File:
        """Return the image that `reference` names, or raise `UnreadableError`.

        `near` is the annotation's folder. Paths often come from another machine, so it is enough
        that one path is the end of the other. The suffix may be missing or out of date.
        """
        if exactly := self._by_name.get(f"{near}/{reference}" if near else reference):
            return exactly
        path = _as_path(reference)
        wanted = posixpath.normpath(folded(path))
        suffix = "" if wanted.rpartition("/")[2] in self._by_tail else suffix_of(wanted)
        wanted = wanted.removesuffix(suffix)
        matches = self._at(wanted, near) or self._moved(wanted)
        preferences: list[Callable[[File], object]] = [
            lambda file: file.suffix == suffix,
            lambda file: file.base == path.rpartition("/")[2],
            lambda file: composed(file.base) == composed(path.rpartition("/")[2]),
            lambda file: "image" in file.folder.lower(),
            lambda file: file.name.startswith(f"{near.rpartition('/')[0]}/"),
            lambda file: split and split in file.folder.lower(),
        ]
        for prefer in preferences:
            if len(matches) > 1:
                matches = list(filter(prefer, matches)) or matches
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise UnreadableError(reference, f"it could be {matches[0].name} or {matches[1].name}")
        if "://" in reference:
            raise UnreadableError(reference, "URLs are not fetched. Save the image in the dataset")
        if wanted.startswith(("../", "/")) or wanted[1:3] == ":/":
            raise UnreadableError(reference, "its path leads outside the dataset's folder")
        raise UnreadableError(reference, "there is no such image in the dataset's folder")

    def has_stem(self, stem: str) -> bool:
        return folded(stem) in self._by_tail

    def _at(self, wanted: str, near: str) -> list[File]:
        beside = posixpath.normpath(f"{folded(near) or '.'}/{wanted}")
        if exact := self._by_path.get(beside) or self._by_path.get(wanted):
            return exact
        parts = wanted.split("/")
        longer = self._by_tail.get("/".join(parts[-2:]), ())
        shorter = ("/".join(parts[start:]) for start in range(1, len(parts)))
        paths = [path for path in longer if path.endswith(f"/{wanted}")]
        paths = paths or [path for path in shorter if path in self._by_path][:1]
        return [file for path in paths for file in self._by_path[path]]

    def _moved(self, wanted: str) -> list[File]:
        """Match by stem alone, unless an image's folder suggests that it is a different image."""
        stem, split = wanted.rpartition("/")[2], split_within(wanted)
        paths = self._by_tail.get(stem) or self._by_tail.get(_UPLOAD_PREFIX.sub("", stem), [])
        return [
            file
            for path in paths[:10]
            for file in self._by_path[path]
            if "upload" in wanted or all(map(split_named, _own_folders(file)))
            if not split or split_of(file) in ("", split)
        ]

    @cached_property
    def _by_name(self) -> dict[str, File]:
        return {file.name: file for file in self._pictures}

    @cached_property
    def _by_path(self) -> dict[str, list[File]]:
        """The images by their lower-case path without the suffix."""
        found: dict[str, list[File]] = {}
        for file in self._pictures:
            found.setdefault(folded(file.name).removesuffix(file.suffix), []).append(file)
        return found

    @cached_property
    def _by_tail(self) -> dict[str, list[str]]:
        """The keys of `_by_path`, looked up by their last part or by their last two parts."""
        found: dict[str, list[str]] = {}
        for path in self._by_path:
            parts = path.rsplit("/", 2)
            for tail in {parts[-1], "/".join(parts[-2:])}:
                found.setdefault(tail, []).append(path)
        return found


def _own_folders(file: File) -> list[str]:
    return [part for part in without_roles(file.folder).split("/") if part not in ("", "data")]


def _as_path(reference: str) -> str:
    path = reference.strip()
    if _ADDRESS.match(path):
        path, _, query = path.partition("?")
        path = unquote(query.removeprefix("d=") if query.startswith("d=") else path)
    return path.replace("\\", "/")
