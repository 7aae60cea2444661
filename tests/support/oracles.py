"""What each op should give, by Pillow, tf.image, SciPy or a formula in NumPy.

An oracle takes one uint8 image and that image's drawn values in real units.
"""

import io
import warnings

import flow_oracles
import numpy as np
import tensorflow as tf
from PIL import Image, ImageEnhance, ImageOps
from scipy import ndimage, stats
from skimage import color

from augviz.ops.magnitude_tables import AUG_MIX, AUTO_AUGMENT, TABLES, TRIVIAL_AUGMENT

FILL = 128
BLENDS = ("brightness", "saturation", "contrast", "sharpness")


def pillow(change):
    return lambda image, **values: np.asarray(change(Image.fromarray(image), **values))


def sample(image, source_of, nearest=False):
    """Resample by a function from output pixel numbers (x, y) to source ones."""
    height, width = image.shape[:2]
    x, y = source_of(*np.meshgrid(np.arange(width, dtype=float), np.arange(height, dtype=float)))
    x, y = x + 1e-6, y + 1e-6
    options = {"order": 0 if nearest else 1, "mode": "nearest"}
    planes = [ndimage.map_coordinates(p, [y, x], **options) for p in image.T.swapaxes(1, 2) * 1.0]
    inside = (x >= -0.5) & (x < width - 0.5) & (y >= -0.5) & (y < height - 0.5)
    result = np.where(inside[..., None], np.stack(planes, -1), FILL).round()
    # On the very edge of the source, either answer is right.
    margins = [np.abs(v - edge) for v, n in ((x, width), (y, height)) for edge in (-0.5, n - 0.5)]
    return np.where((np.min(margins, axis=0) < 0.003)[..., None], np.nan, result)


def about_centre(image, matrix):
    cy, cx = (np.array(image.shape[:2]) - 1) / 2
    (a, b), (c, d) = matrix
    return sample(
        image, lambda x, y: (cx + a * (x - cx) + b * (y - cy), cy + c * (x - cx) + d * (y - cy))
    )


def rotate(image, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return about_centre(image, [[cos, -sin], [sin, cos]])


def translate(image, x, y):
    return sample(image, lambda u, v: (u - x * image.shape[1], v - y * image.shape[0]))


def crop_or_pad(image, size):
    return tf.image.resize_with_crop_or_pad(image - np.float32(FILL), *size).numpy() + FILL


def perspective(image, insets, **_):
    height, width = image.shape[:2]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    moved = np.abs(corners - insets.reshape(4, 2)) * [width, height]
    equations = []
    for (x, y), (u, v) in zip(moved, corners * [width, height], strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y, u], [0, 0, 0, x, y, 1, -v * x, -v * y, v]]
    equations = np.array(equations)
    matrix = np.append(np.linalg.solve(equations[:, :8], equations[:, 8]), 1).reshape(3, 3)

    def source_of(x, y):
        u, v, w = np.tensordot(matrix, [x + 0.5, y + 0.5, np.ones_like(x)], 1)
        return u / w - 0.5, v / w - 0.5

    return sample(image, source_of)


def crop(image, side, left, top, **_):
    left, top = left - (1 - side) / 2, top - (1 - side) / 2  # as pixel numbers
    assert 0 <= left <= (image.shape[1] - 1) * (1 - side) and top >= 0
    return sample(image, lambda x, y: (side * x + left, side * y + top))


def window(left, top, width, height, **_):
    return np.s_[int(top) : int(top + height), int(left) : int(left + width)]


def enlarged(part, image):
    return tf.image.resize(part, image.shape[:2]).numpy().round()


def covered(image, level, **values):
    result = image.copy()
    result[window(**values)] = level
    return result


def random_crop(image, left, top):
    padded = np.pad(image, [(16, 16), (16, 16), (0, 0)], constant_values=FILL)
    return padded[window(left + 16, top + 16, image.shape[1], image.shape[0])]


def color_jitter(image, brightness, saturation, hue, contrast, order):
    changes = {
        "B": lambda v: v + brightness / 255,
        "S": lambda v: tf.image.adjust_saturation(v, saturation),
        "H": lambda v: tf.image.adjust_hue(v, hue),
        "C": lambda v: tf.image.adjust_contrast(v, contrast),
    }
    values = tf.constant(image / 255, tf.float32)
    for letter in ("BSHC", "SBCH", "CHBS", "HSCB")[int(order)]:
        values = changes[letter](values)
    return (values.numpy().clip(0, 1) * 255).round()


def blur(image, sigma):
    radius = int(np.ceil(3 * sigma))
    return ndimage.gaussian_filter(
        image * 1.0, sigma, radius=radius, axes=(0, 1), mode="mirror"
    ).round()


def enhancer(kind):
    return pillow(lambda image, factor: kind(image).enhance(factor))


def cutmix(image, partner, share, **values):
    return covered(image, partner[window(**values)], **values)


def numbers(table, m, sign):
    """Return a magnitude table's values at strength m, for images 24 high and 36 wide."""
    floor = lambda value: int(value + 1e-9)  # noqa: E731
    timm = {
        "degrees": 30 * m,
        "slope": 0.3 * m,
        "pivot": -0.5,
        "shift": (0.45 * m * 36, 0.45 * m * 24),
        "factor": 1 + sign * 0.9 * m,
        "bits": 4 - floor(4 * m),
        "threshold": 256 - floor(256 * m),
    }
    torchvision = timm | {
        "shift": (floor(m * 36 * 150 / 331), floor(m * 24 * 150 / 331)),
        "bits": round(8 - 4 * m),
        "threshold": 255 * (1 - m),
    }
    return {
        "timm": timm,
        "timm_classic": timm
        | {"factor": 0.1 + 1.8 * m, "bits": floor(4 * m), "threshold": floor(256 * m)},
        "increasing": timm | {"bits": 8 - floor(4 * m)},
        "classic": timm
        | {"pivot": 0, "shift": (10 * m, 10 * m), "factor": 0.1 + 1.8 * m}
        | {"bits": max(1, floor(4 * m)), "threshold": floor(256 * m)},
        "torchvision": torchvision,
        "trivial": torchvision
        | {"degrees": 135 * m, "slope": 0.99 * m, "shift": (floor(32 * m),) * 2}
        | {"factor": 1 + sign * 0.99 * m, "bits": round(8 - 6 * m)},
        "aug_mix": torchvision | {"shift": (floor(12 * m), floor(8 * m)), "bits": round(4 - 4 * m)},
    }[table]


def expected(image, table, name, m, sign):
    n = numbers(table, m, sign)
    slope, pivot = sign * n["slope"], n["pivot"]
    warps = {
        "shear_x": lambda x, y: (x + slope * (y - pivot), y),
        "shear_y": lambda x, y: (x, y + slope * (x - pivot)),
        "translate_x": lambda x, y: (x - sign * n["shift"][0], y),
        "translate_y": lambda x, y: (x, y - sign * n["shift"][1]),
        "identity": lambda x, y: (x, y),
    }
    if name in warps:
        return sample(image, warps[name])
    if name == "rotate":
        return rotate(image, sign * n["degrees"])
    values = {
        "posterize": {"bits": n["bits"]},
        "solarize": {"threshold": n["threshold"]},
        "solarize_add": {"addition": float(int(110 * m + 1e-9)), "threshold": 128},
    }
    return ORACLES[name][0](
        image, **{"factor": n["factor"]} if name in BLENDS else values.get(name, {})
    )


def layers(table, menu):
    def oracle(image, choice, m, sign, **_):
        for number, strength, way in zip(*np.atleast_1d(choice, m, sign), strict=True):
            if number >= 0:
                image = expected(image, table, list(menu)[int(number)], strength, way)
        return image

    return oracle


def aug_mix(image, own_weight, weights, choice, m, sign, **_):
    """Model AugMix with chains of one op. Each chain has five slots in the draws."""
    chain = layers("aug_mix", AUG_MIX)
    chains = [chain(image, choice[slot], m[slot], sign[slot]) for slot in (0, 5, 10)]
    return own_weight * image + np.tensordot(weights[:3], chains, 1)


def murmur(words):
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        words = (words ^ words >> shift) * factor % 2**32
    return words ^ words >> 16


def noise(image, sigma, grain):
    place = np.arange(image[..., 0].size, dtype=np.uint64).reshape(*image.shape[:2], 1)
    channels = np.arange(3, dtype=np.uint64) * 0x3C6EF372
    words = murmur(((murmur(place) ^ int(grain)) + channels) % 2**32)
    return (image + sigma * stats.norm.ppf(((words >> 9) + 0.5) / 2**23)).clip(0, 255).round()


def flow_pair(image, **_):
    """Model the op only for the values that test_every_op.py gives it."""
    from_a = flow_oracles.matrix(image.shape[:2], (13, 19), rotate=0.2, zoom=1.1)
    return flow_oracles.sampled(image, flow_oracles.grid((13, 19)) @ from_a.T).round()


def affine(image, scale, degrees, shear_x, shear_y, x, y):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    back = np.array([[cos, -sin], [sin, cos]]) @ [[1 + shear_x * shear_y, shear_x], [shear_y, 1]]
    sides = np.array(image.shape[1::-1])
    middle = (sides - 1) / 2

    def source_of(*point):
        offset = np.stack(point, -1) - middle - sides * (x, y)
        return np.moveaxis(offset @ back.T / scale + middle, -1, 0)

    return sample(image, source_of)


def scale_jitter(image, scale, x, y):
    sides = np.array(image.shape[1::-1])
    scaled = np.floor(sides * scale).clip(1)
    (left, top), (across, down) = np.round((scaled - sides) * (x, y)), sides / scaled
    return sample(
        image, lambda u, v: ((u + left + 0.5) * across - 0.5, (v + top + 0.5) * down - 0.5)
    )


def elastic(image, amount, sigma, grain):
    words = murmur(murmur(np.arange(1, 145, dtype=np.uint64)) ^ int(grain))
    length, way, phase = (((words >> 9) + 0.5) / 2**23).reshape(3, 2, 24, 1, 1)
    rates = np.sqrt(-np.log(length)) / sigma * np.exp(2j * np.pi * way)

    def source_of(x, y):
        waves = np.cos(rates.real * (x + 0.5) + rates.imag * (y + 0.5) + 2 * np.pi * phase)
        return (x, y) + amount * waves.sum(axis=1) / np.sqrt(12)

    return sample(image, source_of)


def grid_distortion(image, stretches, **_):
    def along(at, side, own):
        return np.interp(at + 0.5, np.linspace(0, side, 6), np.cumsum([0, *own]) * side / 5) - 0.5

    return sample(image, lambda *point: map(along, point, image.shape[1::-1], stretches))


def lens_distortion(image, k):
    height, width = image.shape[:2]

    def source_of(x, y):
        u, v = (x + 0.5) / width - 0.5, (y + 0.5) / height - 0.5
        factor = 1 + k * (u**2 + v**2) + k * (u**2 + v**2) ** 2
        return (u * factor + 0.5) * width - 0.5, (v * factor + 0.5) * height - 0.5

    return sample(image, source_of)


def clahe(image, clip_limit):
    """Model CLAHE with one tile. OpenCV is the oracle for more tiles."""
    lab = color.rgb2lab(image)
    lightness = lab[..., 0] * 2.55
    bins = lightness.round().astype(int)
    counts = np.bincount(bins.ravel(), minlength=256).clip(
        max=max(1, int(clip_limit * bins.size / 256))
    )
    each, rest = divmod(bins.size - counts.sum(), 256)
    counts[np.arange(rest) * (256 // max(rest, 1))] += 1
    lab[..., 0] = ((counts + each).cumsum() * 255 / bins.size).round()[bins] / 2.55
    with warnings.catch_warnings(action="ignore"):  # it warns about colours that it clips
        result = color.lab2rgb(lab) * 255
    is_open = abs(lightness % 1 - 0.5) < 0.02
    return np.where(is_open[..., None], np.nan, result)


def enhance(image, order, brightness, contrast, saturation, hue):
    steps = [
        ("brightness", brightness),
        ("contrast", contrast),
        ("saturation", saturation),
        ("hue", hue),
    ]
    for name, amount in (steps[int(number)] for number in order):
        image = np.uint8(
            ORACLES[name][0](image, **{"shift" if name == "hue" else "factor": amount})
        )
    return image


def hsv_jitter(image, hue, saturation, value):
    hsv = color.rgb2hsv(image) * (1, saturation, value)
    hsv[..., 0] = (hsv[..., 0] + hue) % 1
    return (color.hsv2rgb(hsv.clip(max=1)) * 255).round()


def motion_blur(image, length, degrees):
    reach, way = int(length // 2), np.exp(-1j * np.radians(degrees))
    line, kernel = np.arange(-reach, reach + 1) * way, np.zeros((2 * reach + 1,) * 2)
    kernel[reach + line.imag.round().astype(int), reach + line.real.round().astype(int)] = 1
    return ndimage.correlate(image * 1.0, kernel[..., None] / kernel.sum(), mode="mirror").round()


def downscale(image, scale):
    for axis, side in enumerate(image.shape[:2]):
        small = np.arange(side) * round(side * scale) // side
        image = image.take((small / scale).astype(int).clip(max=side - 1), axis)
    return image


def jpeg(image, quality):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=int(quality))
    return np.asarray(Image.open(file))


def coarse_dropout(image, holes, value, rectangles, **_):
    assert np.count_nonzero(rectangles[:, 2] > rectangles[:, 0]) == holes
    for left, top, right, bottom in rectangles:
        width, height = right - left, bottom - top
        assert left + width <= image.shape[1] and top + height <= image.shape[0]
        image = covered(image, value, left=left, top=top, width=width, height=height)
    return image


def mosaic(image, partners, x, y, **_):
    """Model a mosaic at scale 1. The image takes the largest quarter, with the next beside it."""
    height, width = image.shape[:2]
    tiles = np.reshape([image, *partners], (2, 2, height, width, -1))
    tiles = tiles[
        :: -1 if round(y * height) < height / 2 else 1, :: -1 if round(x * width) < width / 2 else 1
    ]
    whole = np.concatenate(np.concatenate(tiles, axis=1), axis=1)
    return whole[window(width - round(x * width), height - round(y * height), width, height)]


# Each op's oracle, and the most levels by which a pixel may differ from it.
ORACLES = {
    "horizontal_flip": (pillow(ImageOps.mirror), 0),
    "vertical_flip": (pillow(ImageOps.flip), 0),
    "rotate90": (lambda image, turns: crop_or_pad(np.rot90(image, turns), image.shape[:2]), 0),
    "transpose": (lambda image: crop_or_pad(image.swapaxes(0, 1), image.shape[:2]), 0),
    "rotate": (rotate, 1),
    "translate": (translate, 1),
    "shear": (lambda image, x, y: about_centre(image, [[1 + x * y, x], [y, 1]]), 1),
    "zoom": (lambda image, factor: about_centre(image, np.eye(2) / factor), 1),
    "affine": (affine, 1),
    "scale_jitter": (scale_jitter, 1),
    "perspective": (perspective, 1),
    "iou_crop": (lambda image, **v: enlarged(image[window(**v)], image), 1),
    "letterbox": (lambda image: np.pad(image, [(2, 3), (0, 0), (0, 0)], constant_values=FILL), 0),
    "elastic": (elastic, 1),
    "grid_distortion": (grid_distortion, 1),
    "lens_distortion": (lens_distortion, 1),
    "levels": (lambda image, gain, offset: (image * gain + offset).clip(0, 255).round(), 1),
    "clahe": (clahe, 4),
    "enhance": (enhance, 6),
    "hsv_jitter": (hsv_jitter, 1),
    "rgb_shift": (
        lambda image, **v: (image + [v[c] for c in ("red", "green", "blue")]).clip(0, 255),
        0.51,
    ),
    "white_balance": (
        lambda image, warmth, tint: (
            image * (1 + warmth * np.array([1, 0, -1]) + tint * np.array([-1, 1, -1]))
        ).clip(0, 255),
        0.51,
    ),
    "channel_shuffle": (lambda image, order: image[..., order.astype(int)], 0),
    "motion_blur": (motion_blur, 1),
    "median_blur": (
        lambda image, radius: ndimage.median_filter(
            image, 2 * int(radius) + 1, mode="nearest", axes=(0, 1)
        ),
        0,
    ),
    "downscale": (downscale, 0),
    "jpeg_compression": (jpeg, 0),
    "coarse_dropout": (coarse_dropout, 0),
    "mosaic": (mosaic, 0),
    "copy_paste": (lambda image, **_: image, 0),  # there are no labels to paste by
    "auto_augment": (layers("torchvision", AUTO_AUGMENT), 2),
    "crop": (crop, 1),
    "resized_crop": (lambda image, **v: enlarged(image[window(**v)], image), 1),
    "central_crop": (
        lambda image, side, **_: enlarged(tf.image.central_crop(image, side), image),
        1,
    ),
    "resize": (lambda image: tf.image.resize(image, (29, 41), antialias=True).numpy().round(), 1),
    "pad": (lambda image: np.pad(image, [(0, 5), (0, 5), (0, 0)], constant_values=FILL), 0),
    "crop_or_pad": (lambda image: crop_or_pad(image, (29, 41)), 0),
    "random_crop": (random_crop, 0),
    "autocontrast": (pillow(ImageOps.autocontrast), 1),
    "equalize": (pillow(ImageOps.equalize), 0),
    "invert": (pillow(ImageOps.invert), 0),
    "posterize": (lambda image, bits: image & (0xFF00 >> int(bits) & 255), 0),
    "solarize": (pillow(ImageOps.solarize), 0),
    "solarize_add": (
        lambda image, addition, threshold: np.where(
            image < threshold, image + addition, image
        ).clip(max=255),
        0,
    ),
    "gamma": (lambda image, gamma: (255 * (image / 255) ** gamma).round(), 1),
    "brightness": (enhancer(ImageEnhance.Brightness), 1),
    "contrast": (enhancer(ImageEnhance.Contrast), 1),
    "saturation": (enhancer(ImageEnhance.Color), 1),
    "sharpness": (enhancer(ImageEnhance.Sharpness), 1),
    "hue": (
        lambda image, shift: tf.image.adjust_hue(image * np.float32(1), shift).numpy().round(),
        1,
    ),
    "grayscale": (pillow(lambda image: image.convert("L").convert("RGB")), 1),
    "color_jitter": (color_jitter, 1),
    "blur": (blur, 1),
    "cutout": (lambda image, **v: covered(image, FILL, **v), 0),
    "random_erasing": (lambda image, value, **v: covered(image, value, **v), 0),
    "mixup": (lambda image, partner, share: (share * image + (1 - share) * partner).round(), 1),
    "cutmix": (cutmix, 0),
    "noise": (noise, 1),
    "one_of": (lambda image, choice: image[:, ::-1] if choice else 255 - image, 0),
    "rand_augment": (layers("increasing", TABLES["increasing"].menu), 2),
    "trivial_augment": (layers("trivial", TRIVIAL_AUGMENT), 2),
    "aug_mix": (aug_mix, 1.5),
    "flow_pair": (flow_pair, 1),
}


def values_at(draw, index):
    return {
        key: v[index].item() if v[index].ndim == 0 else v[index] for key, v in draw.values.items()
    }


def assert_matches(actual, expected, tolerance):
    """Compare an output with its oracle, except for the few pixels that the oracle marks NaN."""
    expected = np.asarray(expected, np.float64)
    assert actual.shape == expected.shape
    assert np.isnan(expected).mean() < 0.1
    assert np.nanmax(np.abs(actual - expected)) <= tolerance
