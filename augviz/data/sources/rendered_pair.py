"""Render the built-in flow pair from layers of sample photos that move by known matrices."""

from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from augviz.data.decoding.flow import as_flo
from augviz.data.storage.files import File
from augviz.runtime.bundled import SAMPLES

_HEIGHT, _WIDTH = 384, 512


class _Pose(NamedTuple):
    x: float
    y: float
    side: float
    """The side of the square layer, in pixels."""
    degrees: float

    @property
    def matrix(self) -> np.ndarray:
        """The matrix from the layer's own coordinates, -0.5 to 0.5, to the frame's pixels."""
        angle = np.radians(self.degrees)
        cos, sin = self.side * np.cos(angle), self.side * np.sin(angle)
        return np.array([[cos, -sin, self.x], [sin, cos, self.y], [0, 0, 1]])


# From back to front: a sample, the exponent of its outline (2 is a disc), and its two poses.
_LAYERS = (
    ("marbles.jpg", 16, _Pose(256, 192, 640, 0), _Pose(251, 194, 648, -0.8)),
    ("astronaut.jpg", 8, _Pose(160, 170, 190, -6), _Pose(177, 163, 196, -1)),
    ("cat.jpg", 2, _Pose(356, 236, 170, 8), _Pose(343, 251, 162, 0)),
)


def rendered_pair() -> list[File]:
    y, x = np.mgrid[:_HEIGHT, :_WIDTH] + 0.5
    points = np.dstack([x, y, np.ones_like(x)])
    frames, flow = np.zeros((2, _HEIGHT, _WIDTH, 3), np.uint8), np.zeros((_HEIGHT, _WIDTH, 2))
    for name, exponent, *poses in _LAYERS:
        side = round(poses[0].side)
        with Image.open(SAMPLES / name) as sample:
            picture = ImageOps.fit(sample.convert("RGB"), (side, side))
        for frame, pose in zip(frames, poses, strict=True):
            own = points @ (back := np.linalg.inv(pose.matrix)).T
            covered = (np.abs(2 * own[..., :2]) ** exponent).sum(axis=-1) < 1
            to_pixels = (side * (back[:2] + 0.5 * back[2])).ravel().tolist()
            moved = picture.transform(
                (_WIDTH, _HEIGHT), Image.Transform.AFFINE, to_pixels, Image.Resampling.BICUBIC
            )
            frame[covered] = np.asarray(moved)[covered]
            if pose is poses[0]:
                flow[covered] = (own @ poses[1].matrix.T - points)[covered, :2]
    contents = {f"pair_img{n}.ppm": _encoded(frame) for n, frame in enumerate(frames, start=1)}
    contents["pair_flow.flo"] = as_flo(flow, np.ones((_HEIGHT, _WIDTH), bool))
    return [File(name, len(content), content) for name, content in contents.items()]


def _encoded(frame: np.ndarray) -> bytes:
    Image.fromarray(frame).save(file := BytesIO(), "PPM")
    return file.getvalue()
