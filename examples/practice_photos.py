"""Cut the sample photos into a small dataset to practise on, and some photos from a worse camera.

python examples/practice_photos.py
"""

import random
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter

SAMPLES = Path(__file__).parents[1] / "sample_images"
CLASSES = "astronaut", "cat", "coffee", "rocket"
SIDE = 224


def random_part(photo):
    side = random.uniform(0.55, 1) * min(photo.size)
    left, top = (random.uniform(0, length - side) for length in photo.size)
    return photo.resize((SIDE, SIDE), box=(left, top, left + side, top + side))


def darker_and_softer(photo):
    return ImageEnhance.Brightness(photo).enhance(0.5).filter(ImageFilter.GaussianBlur(1.5))


def write(folder, count, change=lambda photo: photo):
    for name in CLASSES:
        (folder / name).mkdir(parents=True)
        with Image.open(SAMPLES / f"{name}.jpg") as photo:
            for number in range(count):
                change(random_part(photo)).save(folder / name / f"{number}.jpg", quality=95)


if __name__ == "__main__":
    photos, new_camera = Path("photos"), Path("new_camera")
    if photos.exists() or new_camera.exists():
        raise SystemExit("There is a folder named photos or new_camera here already.")
    random.seed(0)
    write(photos / "train", 80)
    write(photos / "val", 20)
    write(new_camera, 15, darker_and_softer)
    print(f"Wrote {photos} and {new_camera}.")
