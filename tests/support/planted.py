"""Shifts that are planted with Pillow and NumPy, so that no op of augviz has a part in them."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from augviz.runtime.bundled import SAMPLES


def _levels(image, change):
    return Image.fromarray(change(np.asarray(image, float)).round().clip(0, 255).astype(np.uint8))


def _compressed(image, quality, _):
    image.save(file := BytesIO(), "JPEG", quality=round(quality))
    return Image.open(file).convert("RGB")


PLANTERS = {
    "brightness": lambda image, by, _: ImageEnhance.Brightness(image).enhance(by),
    "gamma": lambda image, by, _: _levels(image, lambda levels: 255 * (levels / 255) ** by),
    "contrast": lambda image, by, _: ImageEnhance.Contrast(image).enhance(by),
    "saturation": lambda image, by, _: ImageEnhance.Color(image).enhance(by),
    "colour_cast": lambda image, by, _: _levels(image, lambda x: x + np.array([by, 0, -by])),
    "white_balance": lambda image, by, _: _levels(image, lambda x: x * [by, 1, 2 - by]),
    "sharpness": lambda image, by, _: image.filter(ImageFilter.GaussianBlur(by)),
    "sharpening": lambda image, by, _: ImageEnhance.Sharpness(image).enhance(by),
    "noise": lambda image, by, rng: _levels(image, lambda x: x + rng.normal(0, by, x.shape)),
    "compression": _compressed,
}
"""In the order in which a camera applies them."""


def planted(images, seed=0, **strengths):
    """A strength may also be a function of a random generator, to vary from photo to photo."""
    rng, results = np.random.default_rng(seed), []
    for image in map(Image.fromarray, images):
        for name, plant in PLANTERS.items():
            if (strength := strengths.get(name)) is not None:
                image = plant(image, strength(rng) if callable(strength) else strength, rng)
        results.append(np.asarray(image))
    return np.stack(results)


def scenes(count, side, seed=0, files=None):
    """Random parts of a few photos, which stand for many photos from one camera."""
    rng = np.random.default_rng(seed)
    photos = [Image.open(file).convert("RGB") for file in files or sorted(SAMPLES.glob("*.jpg"))]

    def scene(photo):
        reach = rng.uniform(min(1, max(0.3, 1.3 * side / min(photo.size))), 1) * min(photo.size)
        left, top = rng.uniform(0, np.subtract(photo.size, reach))
        part = photo.resize(
            (side, side), Image.Resampling.BILINEAR, (left, top, left + reach, top + reach)
        )
        return np.asarray(ImageOps.mirror(part) if rng.random() < 0.5 else part)

    return np.stack([scene(photos[number]) for number in rng.integers(len(photos), size=count)])


def save(folder, images, classes=None, suffix=".png", **options):
    for number, image in enumerate(images):
        place = folder / str(classes[number]) if classes is not None else folder
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(place / f"{number * 7919 % 10007}{suffix}", **options)
    return folder


def is_recovered(strengths, shifts):
    """Whether just the planted properties are named, and whether each is also within a fifth."""
    found = {shift.property: shift for shift in shifts}
    names = {"white_balance": "colour_cast", "gamma": "brightness", "sharpening": "sharpness"}

    def is_close(name, strength):
        shift = found[names.get(name, name)]
        rest = 0 if name in ("sharpness", "noise", "compression", "colour_cast") else 1
        measured = shift.strength + (shift.op == "white_balance")
        return abs(measured - strength) <= abs(strength - rest) / 5

    is_named = sorted(s.property for s in shifts) == sorted(names.get(n, n) for n in strengths)
    return is_named, is_named and all(is_close(*each) for each in strengths.items())
