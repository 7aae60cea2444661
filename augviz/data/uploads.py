"""Turn uploaded files into a collection."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from augviz.data.collection import Collection, Photo, is_hidden
from augviz.data.images import UnreadableImageError, check_header
from augviz.errors import DataError

MAX_UPLOAD_BYTES = 500 * 10**6


def add_uploads(earlier: Collection | None, files: Iterable[tuple[str, bytes]]) -> Collection:
    """The earlier uploads with these files, each a name and its content."""
    photos = {photo.name: photo for photo in earlier.photos} if earlier else {}
    skipped = {}
    for path, content in files:
        # A folder arrives with its own name in front, which is not a class.
        name = path.partition("/")[2] or path
        if is_hidden(name):
            continue
        try:
            check_header(content, name)
        except UnreadableImageError as error:
            skipped[name] = error.reason
        else:
            name = _free_name(name, content, photos)
            photos[name] = Photo(name, content)
    if (
        sum(len(p.source) for p in photos.values() if isinstance(p.source, bytes))
        > MAX_UPLOAD_BYTES
    ):
        raise DataError(
            f"Uploads are limited to {MAX_UPLOAD_BYTES // 10**6} MB in all. "
            "For more, give the folder at launch: augviz app FOLDER."
        )
    if not photos:
        causes = "".join(f" {name}: {reason}." for name, reason in list(skipped.items())[:5])
        raise DataError(f"The upload holds no image that can be read.{causes}")
    collection = Collection("your upload", photos.values())
    collection.skipped = skipped
    return collection


def _free_name(name: str, content: bytes, taken: dict[str, Photo]) -> str:
    """Cameras reuse names, so another picture under a known name gets a number."""
    path, copies = PurePosixPath(name), 1
    while name in taken and taken[name].source != content:
        copies += 1
        name = str(path.with_stem(f"{path.stem} ({copies})"))
    return name
