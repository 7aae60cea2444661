"""Describe each photo by a few numbers for its light, its colour and its fine detail.

Most are logarithms of ratios. Those are spread more like a bell curve, and a change of one
property moves few of the others.
"""

import numpy as np
from PIL import Image

from augviz.runtime.threads import map_on_all_cores

NAMES = (
    *("brightness", "contrast", "highlights", "shadows", "saturation", "warmth", "tint"),
    *("sharpness", "fine_detail", "coarse_detail", "noise", "grain_size"),
)
SMALLEST_SIDE = 16
_WINDOW = 192
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_BLACK = 4
"""Added to levels, so that a ratio stays finite on a black photo."""
_FLAT_SHARE, _FLAT_BIAS = 0.06, 0.6
"""The flattest blocks show the noise. On pure noise, they have this share of its mean energy."""
_LAPLACIAN_GAIN = 20
_ROWS_AT_ONCE = 2**19


def windows(images: np.ndarray) -> np.ndarray:
    """The middle of each image, which is all that is measured. It keeps to JPEG's blocks."""
    height, width = (min(side, _WINDOW) for side in images.shape[1:3])
    top, left = (images.shape[1] - height) // 32 * 16, (images.shape[2] - width) // 32 * 16
    return np.ascontiguousarray(images[:, top : top + height, left : left + width])


def measure(images: np.ndarray) -> np.ndarray:
    """[N, len(NAMES)] from uint8 [N, H, W, 3]."""
    images = windows(images)
    parts = np.array_split(images, min(len(images), -(-images[..., 0].size // _ROWS_AT_ONCE)))
    return np.concatenate(map_on_all_cores(_measured, parts)).astype(np.float64)


def _measured(images: np.ndarray) -> np.ndarray:
    height, width = (side // 8 * 8 for side in images.shape[1:3])
    stacked = Image.fromarray(images[:, :height, :width].reshape(-1, width, 3))
    cell = 8 if min(height, width) >= 128 else 4 if min(height, width) >= 64 else 2
    cells = np.asarray(stacked.reduce(cell), np.float32).reshape(len(images), -1, 3)
    luma = np.asarray(stacked.convert("L"), np.float32).reshape(-1, height, width)
    return np.column_stack([*_light_and_colour(cells), *_detail(luma)])


def _light_and_colour(cells: np.ndarray) -> list[np.ndarray]:
    """Of averages over small cells, which blur and noise hardly change."""
    luma = cells @ _LUMA
    level, varying = luma.mean(axis=1) + _BLACK, luma - luma.mean(axis=1, keepdims=True)
    variance = (varying**2).mean(axis=1)
    shadows, highlights = np.quantile(luma, (0.03, 0.97), axis=1) + _BLACK
    red, green, blue = np.moveaxis(cells, 2, 0)
    chroma = np.stack([red - blue, green - (red + blue) / 2])
    cast = chroma.mean(axis=2)
    # Colour that rises with the light is a part of the cast, and not of the saturation.
    slope = (chroma * varying).mean(axis=2) / (variance + 1)
    colour = np.sqrt(((chroma - slope[..., None] * varying).var(axis=2)).sum(axis=0))
    return [
        np.log(level),
        np.log((np.sqrt(variance) + 1) / level),
        np.log(highlights),
        shadows / level,
        np.log(colour / level + 0.02),
        *(cast / level),
    ]


def _detail(luma: np.ndarray) -> list[np.ndarray]:
    """Compare the energy of edges at four scales, after taking away that of the noise."""
    edges, noises = [], []
    for _ in range(4):
        energy, flat = _energies(luma)
        edges.append(np.maximum(energy - flat / _FLAT_BIAS, 0) + 0.1 * flat + 1)
        noises.append(np.log(np.sqrt(flat / _FLAT_BIAS / _LAPLACIAN_GAIN) + 0.5))
        if min(luma.shape[1:]) >= SMALLEST_SIDE:
            luma = _block_means(luma, 2)
    sharpness = (edges[0] + edges[1]) / edges[2]
    ratios = np.log([sharpness, edges[0] / edges[2], edges[2] / edges[3]])
    return [*ratios, noises[0], noises[1] - noises[0]]


def _energies(luma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean square of the Laplacian: over the whole image, and in its flat blocks."""
    laplacian = luma[:, 1:-1, :-2] + luma[:, 1:-1, 2:]
    laplacian += luma[:, :-2, 1:-1]
    laplacian += luma[:, 2:, 1:-1]
    laplacian -= 4 * luma[:, 1:-1, 1:-1]
    laplacian *= laplacian
    blocks = _block_means(laplacian, int(np.clip(min(laplacian.shape[1:]) // 6, 2, 7)))
    blocks = blocks.reshape(len(luma), -1)
    return blocks.mean(axis=1), np.quantile(blocks, _FLAT_SHARE, axis=1)


def _block_means(values: np.ndarray, side: int) -> np.ndarray:
    height, width = (length // side * side for length in values.shape[1:])
    rows = sum((values[:, n:height:side] for n in range(1, side)), values[:, :height:side])
    return sum((rows[..., n:width:side] for n in range(1, side)), rows[..., :width:side]) / side**2
