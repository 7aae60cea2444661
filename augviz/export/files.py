"""Write an export that is a folder: check what it may replace, save it, or zip it."""

import io
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from augviz.errors import DataError
from augviz.export.graphs import POLICY_FILE
from augviz.output.atomic import Fill
from augviz.runtime.lazy import tf

_WRITTEN = (POLICY_FILE, "saved_model.pb", "fingerprint.pb", "variables/variables.*")
_OF_FILE_BROWSERS = (".DS_Store", "Thumbs.db")


def require_replaceable(path: Path) -> None:
    """Raise DataError unless `path` is safe to replace: new, empty or an earlier export."""
    if not path.exists():
        return
    if not path.is_dir() or not ((path / POLICY_FILE).exists() or not any(path.iterdir())):
        raise DataError(f"{path} exists, and is neither an empty folder nor an earlier export.")
    if path.resolve() in (Path.cwd(), *Path.cwd().parents):
        raise DataError(f"Cannot replace {path} while you work in it. Choose another name with -o.")
    written = {file for pattern in _WRITTEN for file in path.glob(pattern)}
    for file in sorted(path.rglob("*")):
        is_content = file.is_symlink() or not file.is_dir()
        if is_content and file not in written and file.name not in _OF_FILE_BROWSERS:
            raise DataError(
                f"{file} is no part of the earlier export, and would be lost with it. "
                "Move it away, or choose another name with -o."
            )


def saving(fill: Fill) -> Fill:
    """Wrap `fill` so that a full disk raises OSError, and not one of TensorFlow's own errors."""

    def save(folder: Path) -> None:
        try:
            fill(folder)
        except tf.errors.OpError as error:
            cause = error.message.rpartition(";")[2].partition("[Op:")[0]
            raise OSError(" ".join(cause.split())) from None

    return save


def zipped(name: str, fill: Fill, is_packed: bool = True) -> bytes:
    """Zip the folder that `fill` writes. Images do not compress, so pass `is_packed=False`."""
    content = io.BytesIO()
    with (
        TemporaryDirectory() as scratch,
        zipfile.ZipFile(
            content, "w", zipfile.ZIP_DEFLATED if is_packed else zipfile.ZIP_STORED
        ) as archive,
    ):
        fill(Path(scratch, name))
        for path in sorted(Path(scratch).rglob("*")):
            archive.write(path, path.relative_to(scratch))
    return content.getvalue()
