"""The command-line options for models and for stored searches. This module loads no TensorFlow."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from augviz.errors import DataError
from augviz.text import composed

SIDES = range(8, 513)
USUAL_SIDE = 32


class Scaling(NamedTuple):
    """How a model's input is scaled: pixels are mapped to `value_range`, then normalised."""

    value_range: tuple[float, float] = (0, 255)
    mean: tuple[float, ...] = (0,)
    std: tuple[float, ...] = (1,)

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        (black, white), count = self.value_range, levels.shape[-1]
        values = levels * np.float32((white - black) / 255) + np.float32(black)
        return (values - np.array(self.mean[:count], np.float32)) / np.array(
            self.std[:count], np.float32
        )

    def __str__(self) -> str:
        words = "from {:g} to {:g}".format(*self.value_range)
        return words + f", normalised with mean {list(self.mean)} and std {list(self.std)}" * (
            self[1:] != Scaling()[1:]
        )


IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
USUAL_SCALINGS = {
    "--model-range 0 255": Scaling(),
    "--model-range 0 1": Scaling((0, 1)),
    "--model-range -1 1": Scaling((-1, 1)),
    "--model-normalize imagenet": Scaling((0, 1), *IMAGENET),
}


@dataclass(frozen=True)
class OwnModel:
    """The user's model, as described by --model and the options that go with it."""

    path: Path
    function: str = ""
    scaling: Scaling = field(default_factory=Scaling)
    classes: tuple[str, ...] = ()
    """The class names in the order of the model's outputs. If empty, the dataset's order is used.
    """
    size: tuple[int, int] | None = None
    """The input size, which is needed only for a model that accepts any size."""

    @property
    def name(self) -> str:
        return self.path.name + f":{self.function}" * bool(self.function)

    @classmethod
    def given(
        cls,
        name: str | Path | None,
        value_range: tuple[float, float] | None = None,
        classes: Path | None = None,
        size: tuple[int, int] | None = None,
        normalize: str | None = None,
    ) -> "OwnModel | None":
        if name is None:
            if value_range or classes or size or normalize:
                raise DataError("The options that begin with --model- go with --model.")
            return None
        file, _, function = str(name).rpartition(":")
        path, function = (Path(file), function) if file.endswith(".py") else (Path(name), "")
        is_keras = path.suffix == ".keras" and zipfile.is_zipfile(path)
        is_file = (function or path.suffix.lower() == ".onnx") and path.is_file()
        if not (is_keras or is_file or (path / "saved_model.pb").is_file()):
            raise DataError(
                f"Cannot read the model {name}: it must be a whole .keras file, a SavedModel, an "
                ".onnx file or FILE.py:FUNCTION."
            )
        black, white = value_range or ((0, 1) if normalize else (0, 255))
        if not -1e9 < black < white < 1e9:
            raise DataError("--model-range takes black, then white, such as 0 1 or -1 1.")
        if size and not all(1 <= side <= 1024 for side in size):
            raise DataError("--model-size takes a height and a width from 1 to 1024.")
        scaling = Scaling((black, white), *_normalization(normalize) if normalize else ())
        return cls(path.absolute(), function, scaling, _names(classes) if classes else (), size)


@dataclass(frozen=True)
class Tuning:
    """The options for the Tune page that the app was started with."""

    model: OwnModel | None = None
    storage: str | None = field(default=None, repr=False)
    """The database address. It may hold a password, so it is left out of the repr."""
    backbone: str | None = None
    target: Path | None = None


def _normalization(text: str) -> tuple[tuple[float, ...], ...]:
    if text.lower() == "imagenet":
        return IMAGENET
    with suppress(ValueError):
        mean, std = (tuple(map(float, part.split(","))) for part in text.split("/"))
        if {len(mean), len(std)} <= {1, 3} and min(std) > 0 and np.isfinite(mean + std).all():
            return mean, std
    raise DataError(
        "--model-normalize takes imagenet, or MEAN/STD such as 0.5,0.5,0.5/0.2,0.2,0.2."
    )


def _names(path: Path) -> tuple[str, ...]:
    try:
        lines = composed(path.read_text(encoding="utf-8-sig")).splitlines()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DataError(f"Cannot read {path}: it is not UTF-8 text.") from None
    if not (names := tuple(filter(None, map(str.strip, lines)))):
        raise DataError(f"{path} lists no classes. Write one class name on each line.")
    return names
