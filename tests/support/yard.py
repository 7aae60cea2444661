"""A small dataset of real photos, each with two painted objects and every kind of label."""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import augviz
from augviz.runtime.bundled import SAMPLES

WIDTH, HEIGHT, COUNT = 96, 72, 6
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def yard(root="."):
    """In images/, masks/ with the classes 0, 3 and 11, and a COCO file. Gives the photos' paths."""
    root, rng = Path(root), np.random.default_rng(0)
    for folder in ("images/all", "masks"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    images, annotations = [], []
    for number, name in enumerate(["astronaut", "cat", "coffee", "rocket", "marbles", "retina"]):
        with Image.open(SAMPLES / f"{name}.jpg") as photo:
            image = np.array(photo.convert("RGB").resize((WIDTH, HEIGHT)))
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        for label, (x, y) in {3: (6, 6), 11: (44, 38)}.items():
            x, y, w, h = (int(n) for n in np.add((x, y, 20, 16), rng.integers(0, 7, 4)))
            mask[y : y + h, x : x + w] = label
            image[y : y + h, x : x + w] //= 3
            joints = [x + w - 2, y + 4, 2, x + 2, y + 4, 2, x + w // 2, y + h - 2, 2]
            facts = {"bbox": [x, y, w, h], "keypoints": joints, "area": w * h, "iscrowd": 0}
            annotations.append(
                {"id": len(annotations), "image_id": number, "category_id": 1} | facts
            )
        Image.fromarray(image).save(root / f"images/all/{number}.png")
        Image.fromarray(mask).save(root / f"masks/{number}.png")
        images.append(
            {"id": number, "file_name": f"{number}.png", "width": WIDTH, "height": HEIGHT}
        )
    thing = {"id": 1, "name": "thing", "keypoints": ["left_hand", "right_hand", "tail"]}
    document = {"images": images, "annotations": annotations, "categories": [thing]}
    (root / "labels.json").write_text(json.dumps(document))
    return sorted((root / "images/all").glob("*.png"))


def objects_of(file):
    """Its boxes in COCO's format, and its joints [N, 3, 2]."""
    every = json.loads(Path("labels.json").read_text())["annotations"]
    own = [each for each in every if each["image_id"] == int(Path(file).stem)]
    joints = np.float32([each["keypoints"] for each in own]).reshape(-1, 3, 3)
    return np.float32([each["bbox"] for each in own]), joints[..., :2]


def corners(boxes):
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def mask_file(file):
    return f"masks/{Path(file).name}"


def finds(subject, kind, step="", words="", **options):
    """That fault and no other."""
    report = _checked(subject, options)
    assert [each.kind for each in report.findings] == [kind], str(report)
    (finding,) = report.findings
    assert step in (finding.step or "") and words in finding.message, str(report)
    assert finding.pictures and all(own.dtype == np.uint8 for _, own in finding.pictures)


def passes(subject, lacking="", **options):
    """With its labels and colours checked, but for what is `lacking`."""
    report = _checked(subject, options)
    assert not report.findings, str(report)
    gaps = [each for each in report.unchecked if "Labels are not" in each or "red and blue" in each]
    assert all(lacking and lacking in each for each in gaps), str(report)
    assert not lacking or lacking in " ".join(report.unchecked), str(report)


def _checked(subject, options):
    """Under the name that the case has for it, as if the case had called `check` itself."""
    variables = sys._getframe(2).f_locals
    name = next((name for name, value in variables.items() if value is subject), "subject")
    return eval(
        f"check({name}, **options)", {"check": augviz.check, name: subject, "options": options}
    )
