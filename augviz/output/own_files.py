"""Recognise the files that augviz wrote, which may lie in a dataset's folder and are no data."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from PIL import ExifTags, Image

MANIFEST = "augviz-manifest"
"""The start of a manifest's name, and the first key in it."""
_SOFTWARE = "augviz contact sheet"
_AUDIT_TITLES = b"section,name,samples,flag,count,share,"
_MOST_POLICY_BYTES = 10**6

Recognises = Callable[[IO[bytes]], bool]


def sheet_exif() -> bytes:
    """What a contact sheet is saved with."""
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _SOFTWARE
    return exif.tobytes()


def is_sheet(file: IO[bytes]) -> bool:
    with suppress(Exception), Image.open(file) as picture:  # each decoder has its own errors
        return _SOFTWARE.encode() in picture.info.get("exif", b"")
    return False


def is_audit_table(file: IO[bytes]) -> bool:
    return file.read(100).removeprefix(BOM_UTF8).startswith(_AUDIT_TITLES)


def is_policy(file: IO[bytes]) -> bool:
    with suppress(ValueError, RecursionError):
        document = json.loads(file.read(_MOST_POLICY_BYTES))
        return isinstance(document, dict) and document.keys() >= {"version", "steps"}
    return False
