"""Declare actions, and encode the pictures that they return.

An action is a Python function that a page's JavaScript calls over HTTP, without a Streamlit rerun.
Pictures are sent as sheets. A sheet is one image file with tiles of equal size stacked from top to
bottom.
"""

import zlib
from collections.abc import Callable
from inspect import signature
from io import BytesIO
from typing import Any, NamedTuple, TypeVar, get_type_hints

import numpy as np
from imagecodecs import PNG, png_encode
from PIL import Image
from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json
from starlette.responses import Response

from augviz.pictures.overlays import Overlay
from augviz.ui.state.workspace import Workspace

Answer = TypeVar("Answer", bound=Callable[[Workspace, Any], Response])
_SHARP_MASK_SIDE = 200
"""While a slider is dragged, the masks of tiles larger than this are sent at half size."""


class ActionRequest(BaseModel):
    """The base class for the JSON body of a request to an action."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Action(NamedTuple):
    answer: Callable[[Workspace, Any], Response]
    read: Callable[[bytes], Any]
    most_bytes: int


ACTIONS: dict[str, Action] = {}


def action(most_bytes: int = 4096) -> Callable[[Answer], Answer]:
    """Register a function as an action, under the function's name.

    The function takes the workspace and the request. The request's type annotation is either a
    subclass of `ActionRequest` or `bytes`. A body longer than `most_bytes` is refused.
    """

    def register(answer: Answer) -> Answer:
        if answer.__name__ in ACTIONS:
            raise ValueError(f"two actions are called {answer.__name__}")
        _, request_name = signature(answer).parameters
        kind = get_type_hints(answer)[request_name]
        read = bytes if kind is bytes else kind.model_validate_json
        ACTIONS[answer.__name__] = Action(answer, read, most_bytes)
        return answer

    return register


def sheets_of(
    name: str, images: np.ndarray, overlay: Overlay | None = None, exact: bool = True
) -> dict[str, bytes]:
    """Encode the images as one sheet, and the overlay's masks as a second one named NAMETint.

    The encoding is lossless if `exact`. Otherwise it is a faster JPEG, for use during a drag.
    """
    sheets = {name: _encoded(Image.fromarray(images.reshape(-1, *images.shape[2:])), exact)}
    if overlay and overlay.tint:
        tint, (count, height, width) = overlay.tint, images.shape[:3]
        if tint.mode == "P" and not exact and min(height, width) > _SHARP_MASK_SIDE:
            tint = tint.resize((width // 2, count * (height // 2)))
        sheets[f"{name}Tint"] = _encoded(tint, exact)
    return sheets


def _encoded(picture: Image.Image, exact: bool) -> bytes:
    if exact and picture.mode == "RGB":  # Pillow is slower: it tries every PNG filter
        return bytes(png_encode(np.asarray(picture), level=0, filter=PNG.FILTER.NONE))
    file = BytesIO()
    if picture.mode == "P":  # masks are long runs of one value
        picture.save(file, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    elif picture.mode != "RGB":
        picture.save(file, "PNG", compress_level=0)
    else:
        picture.save(file, "JPEG", quality=80, subsampling=0 if picture.width < 128 else 2)
    return file.getvalue()


def packed(header: dict[str, Any], sheets: dict[str, bytes]) -> Response:
    """Return a response with a JSON header and sheets, as `Api.pictures` in api.js reads it.

    The body holds the header's length in 4 bytes, the header, and then the sheets. The header lists
    each sheet's length.
    """
    text = to_json(header | {"lengths": {name: len(s) for name, s in sheets.items()}})
    return binary_response(b"".join([len(text).to_bytes(4, "big"), text, *sheets.values()]))


def binary_response(body: bytes) -> Response:
    # Naming an encoding keeps Streamlit's middleware from gzipping pictures.
    headers = {"Content-Encoding": "identity", "Cache-Control": "no-store"}
    return Response(body, headers=headers, media_type="application/octet-stream")
