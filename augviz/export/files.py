"""Write an export: all of it, or nothing."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from augviz.errors import DataError
from augviz.export.graphs import POLICY_FILE

Fill = Callable[[Path], object]
"""Makes a file or a folder of that name."""


def write(path: Path, fill: Fill, is_folder: bool) -> None:
    """It is made beside `path` and then moved there. Raises OSError if that cannot be done."""
    if is_folder and path.exists() and not _is_replaceable(path):
        raise DataError(f"{path} exists, and is neither an empty folder nor an earlier export.")
    with TemporaryDirectory(prefix=".augviz-", dir=path.absolute().parent) as scratch:
        fill(made := Path(scratch, "new"))
        if is_folder and path.exists():
            path.rename(Path(scratch, "old"))
        made.replace(path)


def zipped(name: str, fill: Fill) -> bytes:
    content = io.BytesIO()
    with (
        TemporaryDirectory() as scratch,
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        fill(Path(scratch, name))
        for path in sorted(Path(scratch).rglob("*")):
            archive.write(path, path.relative_to(scratch))
    return content.getvalue()


def _is_replaceable(path: Path) -> bool:
    return path.is_dir() and ((path / POLICY_FILE).exists() or not any(path.iterdir()))
