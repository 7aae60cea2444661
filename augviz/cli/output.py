"""`Output`: the file or folder that a command writes, checked before the work begins."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from augviz.cli import inputs
from augviz.cli.inputs import Input
from augviz.errors import DataError
from augviz.output import atomic
from augviz.output.own_files import Recognises


class Output:
    def __init__(
        self,
        path: Path,
        *sources: Iterable[Input],
        option: str = "-o",
        is_earlier: Recognises | None = None,
        is_folder: bool = False,
    ) -> None:
        """Raise `DataError` if `path` cannot be written, or would overwrite one of the `sources`.

        `is_earlier` recognises an earlier output of this command. Such a file may be overwritten
        even if it lies in the dataset's folder.
        """
        self.path, self._option, self._is_earlier = path, option, is_earlier
        with self._explaining():
            if not path.absolute().parent.is_dir():
                raise DataError(
                    f"Cannot write {path}: its folder does not exist. Choose a folder that exists."
                )
            if path.is_dir() and not is_folder:
                raise DataError(f"Cannot write {path}: it is a folder. Name a file with {option}.")
            self.require_apart(*sources)
            atomic.require_writable(path)

    def require_apart(self, *sources: Iterable[Input]) -> None:
        """Refuse to overwrite an input. Comparing inodes sees through links and other spellings."""
        within = self.path.rglob("*") if self.path.is_dir() else [self.path]
        if not (replaced := set(map(_identity, within)) - {None}):
            return
        for source in chain(inputs.loaded_code(), *sources):
            if _identity(source.path) in replaced and (source.is_named or not self._is_rerun()):
                verb = "holds" if self.path.is_dir() else "is"
                is_as_given = os.path.normpath(source.path) == os.path.normpath(self.path)
                alias = "" if is_as_given else f" ({source.path})"
                raise DataError(
                    f"Cannot write {self.path}: it {verb} {source.role}{alias}. "
                    f"Choose another name with {self._option}."
                )

    def write(self, fill: atomic.Fill) -> None:
        self.require_apart()  # The user's code may have imported more while it ran.
        with self._explaining():
            atomic.write(self.path, fill)

    def write_bytes(self, content: bytes) -> None:
        self.write(lambda draft: draft.write_bytes(content))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(f"Cannot write {self.path}: {error.strerror or error}.") from None

    def _is_rerun(self) -> bool:
        with suppress(OSError), self.path.open("rb") as file:
            return self._is_earlier is not None and self._is_earlier(file)
        return False


def _identity(path: Path) -> tuple[int, int] | str | None:
    """What identifies a regular file. A terminal or a pipe gets None, as it has nothing to lose."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG((status := path.stat()).st_mode):
            # Some network drives give every file the inode number 0.
            return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
    return None
