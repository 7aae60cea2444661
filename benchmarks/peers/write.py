"""The script that people write for augmented copies. Each photo is decoded once."""

import sys
from multiprocessing import Pool
from pathlib import Path

import albumentations as A
import cv2
import numpy as np

DATA, COPIES, OUTPUT = Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
HAS_BOXES, HAS_MASKS = (DATA / "labels").exists(), (DATA / "masks").exists()
TRANSFORM = A.Compose(
    [
        A.HorizontalFlip(),
        A.Affine((0.8, 1.2), (-0.1, 0.1), rotate=(-15, 15), keep_ratio=True, p=1),
        A.ColorJitter(0.4, 0.4, 0.4, 0.1, p=1),
    ],
    A.BboxParams("yolo", clip=True) if HAS_BOXES else None,
)
cv2.setNumThreads(0)


def write(path):
    given = {"image": cv2.imread(path, cv2.IMREAD_COLOR_RGB)}
    if HAS_MASKS:
        given["mask"] = cv2.imread(DATA / f"masks/{path.stem}.png", cv2.IMREAD_GRAYSCALE)
    if HAS_BOXES:
        given["bboxes"] = np.roll(np.loadtxt(DATA / f"labels/{path.stem}.txt", ndmin=2), -1, 1)
    for number in range(COPIES):
        done, stem = TRANSFORM(**given), f"{path.stem}_aug{number}"
        image = cv2.cvtColor(done["image"], cv2.COLOR_RGB2BGR)
        cv2.imwrite(OUTPUT / path.parent.name / f"{stem}.jpg", image)
        if HAS_MASKS:
            cv2.imwrite(OUTPUT / f"masks/{stem}.png", done["mask"])
        if HAS_BOXES:
            np.savetxt(OUTPUT / f"labels/{stem}.txt", np.roll(done["bboxes"], 1, 1), "%g")


if __name__ == "__main__":
    for folder in DATA.iterdir():
        (OUTPUT / folder.name).mkdir(parents=True)
    with Pool() as pool:
        pool.map(write, sorted(DATA.rglob("*.jpg")))
