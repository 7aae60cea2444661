"""Write a file or a folder atomically: the old one stays until the new one is complete."""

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
"""A function that creates a file or a folder at the path that it is given."""

_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_MOST_LINKS = 40


def write_text(path: str | PathLike[str], text: str) -> None:
    write(path, lambda draft: draft.write_text(text, encoding="utf-8"))


def write(path: str | PathLike[str], fill: Fill) -> None:
    """Have `fill` create a draft, which then replaces `path` and takes over its permissions.

    A symbolic link is followed. A pipe or a device is written to and not replaced. Any OSError
    names `path`, and never the draft.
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
    """Raise the OSError that writing to the path would raise, if that can be known beforehand."""
    if _descriptor(path) is not None:
        return
    try:
        path.stat()
    except FileNotFoundError:
        path = Path(os.path.realpath(path)).parent
        path.stat()
    if not os.access(path, os.W_OK):  # a rename would replace even a read-only file
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def is_stream(path: Path) -> bool:
    """Whether the path is a pipe, a device, or a name for an open file such as /dev/stdout."""
    return _descriptor(path) is not None or (
        path.exists() and not (path.is_file() or path.is_dir())
    )


def _descriptor(path: Path) -> int | None:
    """Return this process's file descriptor that the path names, such as 1 for /dev/stdout."""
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
    # Opening /dev/stdout again would empty a file that the shell is appending to.
    number = _descriptor(path)
    with (
        draft.open("rb") as content,
        path.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as stream,
    ):
        shutil.copyfileobj(content, stream)


def _replace_file(draft: Path, target: Path) -> bool:
    """Replace the target by the draft, and return whether that worked.

    It fails for a file that can be written but not replaced, such as one that a container mounts
    alone.
    """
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
    """Write the draft's content into the target itself.

    The target first grows to its new length, so that a full disk is noticed before any byte is
    lost.
    """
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
    """Flush a file to disk. Some file systems report a full disk only at this point."""
    with path.open("r+b") as file:
        try:
            os.fsync(file.fileno())
        except OSError as error:
            if error.errno not in (
                errno.EINVAL,
                errno.ENOTSUP,
            ):  # these mean that fsync is unsupported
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
        shutil.copystat(earlier, draft)  # also copies the access control list, and the times
        os.utime(draft)
        if draft.stat().st_gid != status.st_gid:  # one group's rights must not pass to another
            draft.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)
