"""Photos with a patch that tells the class, so that it is known which op destroys the label."""

import numpy as np
from PIL import Image, ImageDraw

from augviz.runtime.bundled import SAMPLES

HARMED_BY = {"direction": "horizontal_flip", "colour": "hue", "texture": "blur"}
POLICY = {
    "version": 2,
    "steps": [
        {"op": "horizontal_flip", "p": 0.5},
        {"op": "hue", "shift": [-0.5, 0.5]},
        {"op": "blur", "sigma": [2, 4]},
    ],
}
_ARROW = np.array([[-1, -0.2], [0, -0.2], [0, -0.8], [1, 0], [0, 0.8], [0, 0.2], [-1, 0.2]])


def task(root, name, count, side):
    """A folder for each class. With `shuffled`, the colours have nothing to do with the folders."""
    rng = np.random.default_rng(0)
    photos = [Image.open(file).convert("RGB") for file in sorted(SAMPLES.glob("*.jpg"))]
    for number in range(count):
        photo, label = photos[rng.integers(len(photos))], number % 2
        corners = np.tile(rng.uniform(0, 0.4, 2), 2) + np.array([0, 0, 0.6, 0.6])
        image = photo.resize((side, side), box=tuple(corners * np.tile(photo.size, 2)))
        shown = rng.integers(2) if name == "shuffled" else label
        (root / "ab"[label]).mkdir(parents=True, exist_ok=True)
        _with_patch(image, name, shown, rng).save(
            root / "ab"[label] / f"{number}.png", compress_level=1
        )
    return root


def weaves(root, count, side):
    """Upright photos under a fine weave, whose direction is the class.

    A transpose turns each class into the other, and leaves a trace: the scene lies on its side.
    """
    rng = np.random.default_rng(0)
    photos = [Image.open(file).convert("RGB") for file in sorted(SAMPLES.glob("*.jpg"))]
    sky = np.linspace(60, -60, side)[:, None, None]
    for number in range(count):
        photo, label = photos[rng.integers(len(photos))], number % 2
        corners = np.tile(rng.uniform(0, 0.6, 2), 2) + np.array([0, 0, 0.4, 0.4])
        scene = photo.resize((side, side), box=tuple(corners * np.tile(photo.size, 2)))
        weave = 40 * ((np.indices((side, side))[label] + rng.integers(4)) // 2 % 2 - 0.5)
        image = 64 + np.asarray(scene) / 2 + sky + weave[..., None]
        (folder := root / ("across", "down")[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(image.clip(0, 255))).save(folder / f"{number}.png")
    return root


def videos(root, per_class=5, frames=8, side=24):
    """Two classes of slow pans, each over a scene of its own, as VIDEO_FRAME.png."""
    rng = np.random.default_rng(0)
    for number in range(2 * per_class):
        scene = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8))
        scene = scene.resize((2 * side, side), Image.Resampling.BICUBIC)
        (folder := root / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        for frame in range(frames):
            scene.crop((frame, 0, frame + side, side)).save(folder / f"video{number}_{frame}.png")
    return root


def _with_patch(image, name, label, rng):
    centre, reach = rng.uniform(0.4, 0.6, 2) * image.width, rng.uniform(0.25, 0.35) * image.width
    box, draw = [*(centre - reach), *(centre + reach)], ImageDraw.Draw(image)
    if name == "direction":
        points = centre + reach * _ARROW * (2 * label - 1, 1)
        draw.polygon(points.ravel().tolist(), "white", "black", max(1, image.width // 60))
    elif name == "texture":
        stripes = 88 + 80 * (np.indices(image.size)[label] // 2 % 2)
        ImageDraw.Draw(disc := Image.new("1", image.size)).ellipse(box, 1)
        image.paste(Image.fromarray(np.uint8(stripes)), mask=disc)
    else:
        # On a grey photo, since the colours around the disc would tell how far its hue was turned.
        image = image.convert("L").convert("RGB")
        hue = (90 * label + rng.uniform(-15, 15)) % 360
        ImageDraw.Draw(image).ellipse(box, f"hsv({hue:.0f},80%,{rng.integers(50, 100)}%)")
    return image
