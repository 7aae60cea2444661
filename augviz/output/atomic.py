"""Write a file or a folder, so that an earlier one is replaced only when the new one is whole."""

import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

Fill = Callable[[Path], object]
"""Makes a file or a folder of that name."""

_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_MOST_LINKS = 40


def write_text(path: str | PathLike[str], text: str) -> None:
    write(path, lambda draft: draft.write_text(text, encoding="utf-8"))


def write(path: str | PathLike[str], fill: Fill) -> None:
    """`fill` makes a draft, which then takes the place of `path` and keeps its permissions.

    A symbolic link is followed, and a pipe or a device is written to. An OSError names `path`.
    """
    path = Path(path)
    try:
        require_writable(path)
        target = Path(os.path.realpath(path))
        is_beside = not is_stream(path) and os.access(target.parent, os.W_OK)
        # No other account can enter this folder, and its hidden name keeps it out of a dataset.
        with TemporaryDirectory(
            prefix=".augviz-", dir=target.parent if is_beside else None, ignore_cleanup_errors=True
        ) as scratch:
            fill(draft := Path(scratch, "new"))
            if is_stream(path):
                _send(draft, path)
            elif draft.is_dir():
                _replace_folder(draft, target)
            elif not (is_beside and _replace_file(draft, target)):
                _overwrite(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def require_writable(path: Path) -> None:
    """Raise the OSError that writing would, as far as that can be known beforehand."""
    if _descriptor(path) is not None:
        return
    try:
        path.stat()
    except FileNotFoundError:
        path = Path(os.path.realpath(path)).parent
        path.stat()
    if not os.access(path, os.W_OK):  # a rename would not mind that a file is read-only
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device, or a name such as /dev/stdout for a file that is open."""
    return _descriptor(path) is not None or (
        path.exists() and not (path.is_file() or path.is_dir())
    )


def _descriptor(path: Path) -> int | None:
    """The descriptor of this process that the path stands for, such as 1 for /dev/stdout."""
    for _ in range(_MOST_LINKS):
        path = Path(os.path.realpath(path.parent), path.name)
        found = _DESCRIPTOR.fullmatch(str(path))
        if found and found["process"] in (None, str(os.getpid())):
            return int(found["number"])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _send(draft: Path, path: Path) -> None:
    for printed in filter(None, (sys.stdout, sys.stderr)):
        printed.flush()
    # To open /dev/stdout afresh would empty a file that the shell is appending to.
    number = _descriptor(path)
    with (
        draft.open("rb") as content,
        path.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as stream,
    ):
        shutil.copyfileobj(content, stream)


def _replace_file(draft: Path, target: Path) -> bool:
    """False if the file may be written but not replaced, as when a container mounts it alone."""
    _flush(draft)
    _copy_permissions(target, draft)
    try:
        draft.replace(target)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EPERM, errno.EACCES) or not target.is_file():
            raise
        return False
    return True


def _replace_folder(draft: Path, target: Path) -> None:
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
    for each in list(draft.rglob("*")):
        if each.is_file():
            _flush(each)
        _copy_permissions(target / each.relative_to(draft), each)
    _copy_permissions(target, draft)
    earlier = draft.with_name("earlier")
    try:
        if target.exists():
            target.rename(earlier)
        draft.rename(target)
    finally:
        if earlier.exists() and not target.exists():
            earlier.rename(target)


def _overwrite(draft: Path, target: Path) -> None:
    """The file first grows to its new length, so that a full disk shows before any byte is lost."""
    content = draft.read_bytes()
    with target.open("r+b") as file:
        length = file.seek(0, os.SEEK_END)
    try:
        with target.open("ab") as file:
            file.write(content[length:])
        _flush(target)
    except BaseException:
        os.truncate(target, length)
        raise
    with target.open("r+b") as file:
        file.write(content)
        file.truncate()


def _flush(path: Path) -> None:
    """Some file systems report a full disk only now."""
    with path.open("r+b") as file:
        try:
            os.fsync(file.fileno())
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # others cannot flush at all
                raise


def _copy_permissions(earlier: Path, draft: Path) -> None:
    if not earlier.exists():
        return
    status = earlier.stat()
    if sys.platform != "win32":
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):  # a FAT drive, for one, has no permissions
        shutil.copystat(earlier, draft)  # with the access control list, and the times
        os.utime(draft)
        if draft.stat().st_gid != status.st_gid:  # one group's rights must not pass to another
            draft.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)
