"""What a user says at launch about models and studies. Nothing here loads TensorFlow."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from augviz.errors import DataError

SIDES = range(8, 129)
USUAL_SIDE = 32


@dataclass(frozen=True)
class OwnModel:
    path: Path
    value_range: tuple[float, float] = (0, 255)
    """What it takes for black and white."""
    classes: tuple[str, ...] = ()
    """In the order of its outputs. Without them, the dataset's order."""
    size: tuple[int, int] | None = None
    """For a model that takes any."""

    @classmethod
    def given(
        cls,
        path: Path | None,
        value_range: tuple[float, float] | None = None,
        classes: Path | None = None,
        size: tuple[int, int] | None = None,
    ) -> "OwnModel | None":
        if path is None:
            if value_range or classes or size:
                raise DataError("--model-range, --model-classes and --model-size go with --model.")
            return None
        is_keras = path.suffix == ".keras" and zipfile.is_zipfile(path)
        if not (is_keras or (path / "saved_model.pb").is_file()):
            raise DataError(
                f"Cannot read the model {path}: it must be a whole .keras file or a SavedModel."
            )
        black, white = value_range or cls.value_range
        if not -1e9 < black < white < 1e9:
            raise DataError("--model-range takes black, then white, such as 0 1 or -1 1.")
        if size and not all(1 <= side <= 1024 for side in size):
            raise DataError("--model-size takes a height and a width from 1 to 1024.")
        return cls(path.absolute(), (black, white), _names(classes) if classes else (), size)


@dataclass(frozen=True)
class Tuning:
    model: OwnModel | None = None
    storage: str | None = field(default=None, repr=False)
    """It may hold a password."""


def _names(path: Path) -> tuple[str, ...]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DataError(f"Cannot read {path}: it is not UTF-8 text.") from None
    if not (names := tuple(filter(None, map(str.strip, lines)))):
        raise DataError(f"{path} names no class. It needs one a line.")
    return names
