"""Read optical flow from .flo, KITTI's 16-bit PNG and PFM files, and write it as .flo."""

import re
import struct
from typing import NamedTuple

import numpy as np

from augviz.data.decoding import images
from augviz.data.storage.files import File, UnreadableError, describe
from augviz.sizes import Size

UNKNOWN = 1e9
_FLO_TAG = b"PIEH"
_PFM_HEADER = re.compile(rb"PF\s+(\d{1,6})\s+(\d{1,6})\s+([-+]?[\d.]+(?:[eE][-+]?\d+)?)\r?\s")
_KITTI_ZERO, _KITTI_STEPS = 2**15, 64


class _Layout(NamedTuple):
    size: Size
    start: int = 0
    channels: int = 0
    dtype: str = ""


def flow_size(file: File) -> Size:
    """Return a flow file's size. Raises `UnreadableError` if its header or length is wrong."""
    return _layout(file).size


def check_pair(first_size: Size, second: File, flow: File) -> None:
    """Raise `UnreadableError` unless the second frame and the flow have the first frame's size."""
    for file, size in (second, images.read_header(second).size), (flow, flow_size(flow)):
        if size != first_size:
            raise UnreadableError(file.name, f"it is {size}, and the first frame is {first_size}")


def read_flow(file: File) -> tuple[np.ndarray, np.ndarray]:
    """Return the flow as [H, W, 2], and a boolean [H, W] that says where it is valid."""
    size, start, channels, dtype = _layout(file)
    if file.suffix == ".png":
        words = images.read_values(file)
        flow = (words[..., :2].astype(np.float32) - _KITTI_ZERO) / _KITTI_STEPS
        valid = words[..., 2] > 0
    else:
        numbers = np.frombuffer(
            file.read(images.MAX_FILE_BYTES), dtype, size.area * channels, start
        )
        flow = numbers.reshape(*size, channels)[:: -1 if file.suffix == ".pfm" else 1, :, :2]
        valid = np.abs(flow).max(axis=-1) < UNKNOWN
    return np.where(valid[..., None], flow, 0).astype(np.float32), valid


def as_flo(flow: np.ndarray, valid: np.ndarray) -> bytes:
    marked = np.where(valid[..., None], flow, 10 * UNKNOWN).astype("<f4")
    return _FLO_TAG + struct.pack("<ii", *valid.shape[::-1]) + marked.tobytes()


def _layout(file: File) -> _Layout:
    try:
        with file.open() as stream:
            head = stream.read(64)
    except Exception as error:  # each decompressor has its own errors
        raise UnreadableError(file.name, describe(error)) from None
    if file.suffix == ".png":
        size = images.read_header(file).size
        if head[24:26] != b"\x10\x02":
            raise UnreadableError(file.name, "a PNG of flow must be RGB of 16 bits, as KITTI's are")
        return _Layout(size)
    if file.suffix == ".flo" and head.startswith(_FLO_TAG) and len(head) >= 12:
        layout = _Layout(Size(*struct.unpack("<ii", head[4:12])[::-1]), 12, 2, "<f4")
    elif file.suffix == ".pfm" and (found := _PFM_HEADER.match(head)):
        order = "<" if found[3].startswith(b"-") else ">"
        layout = _Layout(Size(int(found[2]), int(found[1])), found.end(), 3, f"{order}f4")
    else:
        raise UnreadableError(file.name, f"it does not begin as a {file.suffix} file of flow does")
    if min(layout.size) < 1 or layout.size.area > images.MAX_PIXELS:
        raise UnreadableError(file.name, f"its header gives the size {layout.size}")
    if file.size < (needed := layout.start + 4 * layout.channels * layout.size.area):
        reason = f"{layout.size} vectors take {needed:,} bytes, and it has {file.size:,}"
        raise UnreadableError(file.name, f"it is cut short: {reason}")
    return layout
