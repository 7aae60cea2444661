"""FlowNet2's spatial stages in OpenCV and NumPy."""

import cv2
import numpy as np

cv2.setNumThreads(1)
HEIGHT, WIDTH = 320, 448
RNG = np.random.default_rng(0)
GRID = np.dstack(np.indices((HEIGHT, WIDTH), np.float32)[::-1])
CORNERS = np.array([[0, WIDTH - 1, 0, WIDTH - 1], [0, 0, HEIGHT - 1, HEIGHT - 1], [1, 1, 1, 1]])


def first_that_fits(tries, otherwise, sides):
    """Each try is dx, dy, the angle and the logarithms of zoom and squeeze."""
    values = np.vstack([tries, otherwise])
    dx, dy, angle, zoom, squeeze = values.T
    turn = np.moveaxis([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]], -1, 0)
    shift = np.stack([dx * WIDTH, dy * HEIGHT], axis=1) - turn @ [WIDTH / 2, HEIGHT / 2]
    matrices = np.dstack([turn, shift]) / np.exp([zoom + squeeze, zoom - squeeze]).T[..., None]
    matrices[..., 2] += sides / 2
    corners = matrices @ CORNERS
    fits = ((corners >= 0) & (corners < sides[:, None] - 1)).all(axis=(1, 2))
    first = fits.argmax() if fits.any() else -1
    return values[first], matrices[first]


def augment(first, second, flow):
    sides = np.array(first.shape[1::-1])
    tries = RNG.uniform([-0.4, -0.4, -0.4, -0.2, -0.3], [0.4, 0.4, 0.4, 0.6, 0.3], (49, 5))
    own, back_a = first_that_fits(tries, np.zeros(5), sides)
    _, back_b = first_that_fits(own + RNG.normal(0, [0.015] * 4 + [0], (49, 5)), own, sides)

    def warped(image, matrix, method):
        flags = method | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            image, matrix, (WIDTH, HEIGHT), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    forward, vectors = cv2.invertAffineTransform(back_b), warped(flow, back_a, cv2.INTER_NEAREST)
    drift = forward @ np.vstack([back_a, [0, 0, 1]]) - np.eye(2, 3)
    moved = cv2.transform(vectors, forward[:, :2]) + cv2.transform(GRID, drift)
    is_valid = cv2.inRange(vectors, (-1e9, -1e9), (1e9, 1e9))
    return (
        warped(first, back_a, cv2.INTER_LINEAR),
        warped(second, back_b, cv2.INTER_LINEAR),
        moved,
        is_valid,
    )


def spatial(_, images, images_b, flow):
    return lambda: [*map(np.stack, zip(*map(augment, images, images_b, flow), strict=True))]
