"""Where a user's pipeline is: a file or module, a name in it, and the script's arguments."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from augviz.errors import DataError, shorten

_FORMS = re.compile(
    r"(?P<file>.+?\.py)(?::(?P<name>.+))?|(?P<module>[\w.]+):(?P<member>.+)", re.I | re.S
)


class Address(NamedTuple):
    """The parsed form of an argument such as `train.py:transform` or `package.module:loader`."""

    place: str
    """The absolute path of a file, or the name of a module."""
    name: str
    """An expression such as `transform` or `build("train")`. Empty means the whole script."""
    arguments: tuple[str, ...] = ()

    @classmethod
    def read(cls, text: str, arguments: Sequence[str] = ()) -> "Address":
        """Parse an address. The script's arguments may also follow in `text`, after " -- "."""
        text, _, more = text.partition(" -- ")
        if not (found := _FORMS.fullmatch(text.strip())):
            raise DataError(
                "Name your code as FILE.py, FILE.py:NAME or package.module:NAME; "
                f"got {shorten(text)}."
            )
        try:
            arguments = (*shlex.split(more), *arguments)
        except ValueError as error:
            raise DataError(f"Cannot read the arguments {shorten(more)}: {error}.") from None
        place = str(Path(found["file"]).absolute()) if found["file"] else found["module"]
        return cls(place, found["name"] or found["member"] or "", arguments)

    @property
    def is_file(self) -> bool:
        return self.place.lower().endswith(".py")

    @property
    def label(self) -> str:
        return Path(self.place).name

    @property
    def title(self) -> str:
        return f"{self.label}:{self.name}" if self.name else self.label
