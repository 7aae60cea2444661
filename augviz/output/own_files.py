"""Recognise files that augviz wrote, so that they are not read as part of a dataset."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from PIL import ExifTags, Image

MANIFEST = "augviz-manifest"
"""The start of a manifest's file name, and also the first key inside it."""
_SOFTWARE = "augviz contact sheet"
_AUDIT_TITLES = b"section,name,samples,flag,count,share,"
_MOST_POLICY_BYTES = 10**6

Recognises = Callable[[IO[bytes]], bool]


def sheet_exif() -> bytes:
    """Return the EXIF data that marks a picture as one of augviz's contact sheets."""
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
