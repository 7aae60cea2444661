"""FlowNet2's formulas in NumPy, one pair at a time, with pixels counted by their index."""

import numpy as np
from scipy import ndimage

AXES = np.array([[0.51, 0.56, 0.65], [0.79, 0.01, -0.62], [0.35, -0.83, 0.44]])


def matrix(source, crop, dx=0, dy=0, rotate=0, zoom=1, squeeze=1, mirror=0):
    """Return the matrix from an output pixel to its source."""
    (height, width), cos, sin = crop, np.cos(rotate), np.sin(rotate)
    scale = np.diag([1 / (zoom * squeeze), squeeze / zoom])
    turn = np.array([[cos, -sin], [sin, cos]]) @ np.diag([-1 if mirror else 1, 1])
    shift = scale @ ([dx * width, dy * height] - turn @ [width / 2, height / 2])
    top = np.column_stack([scale @ turn, shift + np.array(source[::-1]) / 2])
    return np.vstack([top, [0, 0, 1]])


def square(six):
    return np.vstack([np.reshape(six, (2, 3)), [0, 0, 1]])


def grid(size):
    return np.dstack([*np.indices(size)[::-1], np.ones(size)])


def sampled(image, points):
    """Sample bilinearly at [..., 2] points, which are clamped as Caffe clamps them."""
    x, y = (points[..., n].clip(0, image.shape[1 - n] - 1.05) for n in (0, 1))
    planes = np.moveaxis(np.float64(image), -1, 0)
    return np.dstack([ndimage.map_coordinates(plane, [y, x], order=1) for plane in planes])


def moved_flow(flow, from_a, from_b, size):
    source = grid(size) @ from_a.T
    x, y = (np.int64(source[..., n] + 0.5).clip(0, flow.shape[1 - n] - 1) for n in (0, 1))
    source[..., :2] += flow[y, x]
    return (source @ from_b.T - grid(size))[..., :2]


def warp_back_error(first, second, flow, valid):
    """Return the mean difference between frame A and frame B sampled along the flow."""
    targets = grid(valid.shape)[..., :2] + flow
    inside = valid & ((targets >= 0) & (targets <= np.array(valid.shape[::-1]) - 1)).all(axis=-1)
    return np.abs(sampled(second, targets) - first)[inside].mean()


def chromatic(v, color, gamma, brightness, contrast):
    v = (color * v * v.sum(-1, keepdims=True) / ((color * v).sum(-1, keepdims=True) + 0.01)).clip(
        0, 1
    )
    return (0.5 + (v**gamma + brightness - 0.5) * contrast).clip(0, 1)


def eigen(v, source, ladd, col, sat, lmult, angle):
    """Recolour in blue, green, red order. Each of the four coefficients is (pow, add, mult)."""

    def bent(x, power, add, mult):
        return (np.sign(x) * np.abs(x) ** power + add) * mult

    mean, a = source.mean(axis=(0, 1)), np.abs(source @ AXES.T).max(axis=(0, 1))
    e, longest = (v - mean) @ AXES.T / a, np.linalg.norm(a)
    e = np.dstack([bent(e[..., :1], *ladd), bent(e[..., 1:], *col)]) + AXES @ mean / a
    s = np.linalg.norm(e[..., 1:], axis=-1, keepdims=True)
    e[..., 1:] = e[..., 1:] @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    e *= a
    wanted = longest * bent(np.linalg.norm(e, axis=-1, keepdims=True) / longest, *lmult).clip(0)
    e[..., 1:] *= np.where(s > 0.01, bent(s, *sat).clip(0) / s, 1)
    length = np.linalg.norm(e, axis=-1, keepdims=True)
    return (np.where(length > 0.01, np.minimum(e * wanted / length, a), e) @ AXES).clip(0, 1)
