"""Leave out of a dataset what augviz itself wrote into its folder."""

from contextlib import suppress

from augviz.data.storage.files import File
from augviz.output import own_files

_SHEETS = (".png", ".jpg", ".jpeg", ".webp")
_MOST_OPENED = 1000
_MOST_BYTES = 200 * 10**6
"""No sheet is so large, and WebP's decoder reads all of a file to find its mark."""


def without_own_outputs(files: list[File]) -> list[File]:
    """An audit's table names images, and would pass for their labels, as a sheet for a photo.

    Of many pictures, only those are opened that have the usual name or are few at the top.
    """
    tables = [file for file in files if file.suffix == ".csv"]
    pictures = [file for file in files if file.suffix in _SHEETS and file.size < _MOST_BYTES]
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
