"""Load and run the user's model: a Keras file, a SavedModel, an ONNX file or a Python function."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augviz.errors import DataError
from augviz.runtime.lazy import keras, tf
from augviz.runtime.users_code import described, load_function
from augviz.sizes import Size
from augviz.tuning.options import OwnModel, Scaling

_BATCH = 16
_MAX_SIDE = 1024


class _Opened(NamedTuple):
    run: Callable[[np.ndarray], Any]
    shape: list[int | None]
    dtype: Any


class Model:
    """The user's model behind one interface that takes uint8 images [N, H, W, 3]."""

    def __init__(self, given: OwnModel, usual_size: Size) -> None:
        """Load the model. A Python function gets images of `usual_size`, unless told otherwise."""
        self.given, self.scaling = given, given.scaling
        with self._explaining("load"):
            self._run, shape, self._dtype = _opened(given)
        self._is_first = len(shape) == 4 and shape[3] not in (1, 3) and shape[1] in (1, 3)
        self._shape = [shape[0], *shape[2:], shape[1]] if self._is_first else shape
        if len(shape) != 4 or self._shape[3] not in (1, 3):
            raise self.refusal(f"takes {shape}, and must take a batch of images of 1 or 3 channels")
        self.size = self._size(usual_size if given.function else None)

    @property
    def description(self) -> str:
        return f"{self.given.name}, given {self.size} images {self.scaling}."

    def __call__(self, images: np.ndarray) -> Iterator[tuple[Any, int]]:
        """Yield each batch's outputs as arrays, with the number of rows that are not padding."""
        rows = self._shape[0] or _BATCH
        for start in range(0, len(images), rows):
            batch = images[start : start + rows]
            count = len(batch)
            batch = np.resize(batch, (self._shape[0] or count, *batch.shape[1:]))
            if self._shape[3] == 1:
                batch = np.array([Image.fromarray(each).convert("L") for each in batch])[..., None]
            values = self.scaling(batch).astype(self._dtype)
            with self._explaining("run"):
                values = values.transpose(0, 3, 1, 2).copy() if self._is_first else values
                outputs = _as_arrays(self._run(values))
            yield outputs, count

    @contextmanager
    def scaled(self, scaling: Scaling) -> Iterator[None]:
        self.scaling = scaling
        try:
            yield
        finally:
            self.scaling = self.given.scaling

    def refusal(self, why: str) -> DataError:
        return DataError(f"The model {self.given.name} {why}.")

    def _size(self, usual: Size | None) -> Size:
        (_, height, width, _), stated = self._shape, self.given.size
        own = Size(height, width) if height and width else None
        if own and stated and own != Size(*stated):
            raise self.refusal(f"takes {own} images, and --model-size says {Size(*stated)}")
        if not (size := own or stated or usual):
            raise self.refusal("takes images of any size. Give its usual one with --model-size")
        if max(size) > _MAX_SIDE:
            raise self.refusal(f"takes {own} images, and a probe's are at most {_MAX_SIDE} a side")
        return Size(*size)

    @contextmanager
    def _explaining(self, doing: str) -> Iterator[None]:
        try:
            yield
        except DataError:
            raise
        except (Exception, SystemExit) as error:  # a model can fail in any way
            cause = " ".join(str(error).split()).partition(". ")[0][:300]
            cause = described(error) if self.given.function else cause
            raise self.refusal(f"does not {doing}: {cause.rstrip('.')}") from None


def sole_array(outputs: Any) -> np.ndarray | None:
    """Return the model's main output array, or None if it has several, as a detector does.

    In a dict, "logits" or "out" is the main output. torchvision returns "out" beside "aux".
    """
    if isinstance(outputs, Mapping):
        named = [outputs[key] for key in ("logits", "out") if key in outputs]
        outputs = named[:1] or list(outputs.values())
    if isinstance(outputs, list):
        outputs = outputs[0] if len(outputs) == 1 else None
    return outputs if isinstance(outputs, np.ndarray) else None


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_arrays(part) for key, part in value.items()}
    if isinstance(value, list | tuple) and not all(
        isinstance(v, int | float | list) for v in value
    ):
        return list(map(_as_arrays, value))
    if hasattr(value, "detach"):  # a PyTorch tensor
        value = value.detach().float().cpu()
    return np.asarray(value, np.float32)


def _opened(given: OwnModel) -> _Opened:
    if given.function:
        return _Opened(load_function(given.path, given.function), [None, None, None, 3], np.float32)
    if given.path.suffix.lower() == ".onnx":
        return _of_onnx(given)
    if given.path.is_dir():
        saved = tf.saved_model.load(str(given.path))
        if "serving_default" not in saved.signatures:
            raise ValueError("it has no serving_default signature")
        name, spec = _only(
            list(saved.signatures["serving_default"].structured_input_signature[1].items())
        )
        return _Opened(
            lambda images: saved.signatures["serving_default"](**{name: tf.constant(images)}),
            spec.shape.as_list(),
            spec.dtype.as_numpy_dtype,
        )
    model = keras.saving.load_model(given.path, compile=False, safe_mode=True)
    taken = _only(model.inputs)
    run = tf.function(lambda images: model(images, training=False), autograph=False)
    return _Opened(run, list(taken.shape), tf.as_dtype(taken.dtype).as_numpy_dtype)


def _of_onnx(given: OwnModel) -> _Opened:
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)  # errors are raised, so logging repeats them
    session = onnxruntime.InferenceSession(given.path, providers=["CPUExecutionProvider"])
    taken, names = _only(session.get_inputs()), [each.name for each in session.get_outputs()]
    kind = taken.type.removeprefix("tensor(").removesuffix(")")
    return _Opened(
        lambda images: dict(zip(names, session.run(None, {taken.name: images}), strict=True)),
        [side if isinstance(side, int) and side > 0 else None for side in taken.shape],
        np.float32 if kind == "float" else np.dtype(kind),
    )


def _only(inputs: list[Any]) -> Any:
    if len(inputs) != 1:
        raise ValueError(f"it has {len(inputs)} inputs, and must have one, for images")
    return inputs[0]
