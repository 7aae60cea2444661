"""Exclude from a dataset the files that augviz itself wrote into its folder."""

from contextlib import suppress

from augviz.data.storage.files import File
from augviz.output import own_files

_GRID_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_MOST_OPENED = 1000
_MOST_BYTES = 200 * 10**6
"""No preview grid is larger, and the WebP decoder reads a whole file to find our marker."""


def without_own_outputs(files: list[File]) -> list[File]:
    """Remove audit tables, preview grids and manifests, which would pass for labels or photos.

    In a large dataset, only images named "grid" are opened, and those in the top folder if there
    are few of them.
    """
    tables = [file for file in files if file.suffix == ".csv"]
    pictures = [file for file in files if file.suffix in _GRID_SUFFIXES and file.size < _MOST_BYTES]
    on_top = [file for file in pictures if not file.folder]
    usual = [file for file in pictures if file.stem == "grid"]
    opened = next((each for each in (pictures, on_top) if len(each) <= _MOST_OPENED), [])
    own = {file.name for file in tables if _is(own_files.is_audit_table, file)}
    own |= {file.name for file in opened + usual if _is(own_files.is_sheet, file)}
    own |= {file.name for file in files if file.base.startswith(own_files.MANIFEST)}
    return [file for file in files if file.name not in own] if own else files


def _is(recognises: own_files.Recognises, file: File) -> bool:
    with suppress(OSError), file.open() as stream:
        return recognises(stream)
    return False
