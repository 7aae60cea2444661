"""Datasets on disk for `feeds.py`, and the recipe of each."""

from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image
from workloads import OBJECTS, SIDE, STEPS, labels, photos

SEGMENTATION_SIDE = 384
_FLIP = {"op": "horizontal_flip", "p": 0.5}


class FileSet(NamedTuple):
    title: str
    sizes: list[tuple[int, int]]
    """Widths and heights."""
    count: int
    rows: int
    """Of a batch."""
    labelled_by: str = "folder"

    def written(self, root):
        """The images' paths. They have a sensor's noise, or they would decode too fast."""
        rng, (boxes, classes, masks), kinds = np.random.default_rng(0), labels(), []
        for number, photo in enumerate(photos(512, 12 if self.count > 100 else 2)):
            size = self.sizes[number % len(self.sizes)]
            pixels = np.asarray(Image.fromarray(photo).resize(size))
            noisy = (pixels + 4 * rng.standard_normal(pixels.shape, np.float32)).clip(0, 255)
            mask = Image.fromarray(masks[number] % 21).resize(size, Image.Resampling.NEAREST)
            corners = boxes[number].reshape(OBJECTS, 2, 2) / SIDE
            rows = zip(classes[number], corners.mean(1), corners[:, 1] - corners[:, 0], strict=True)
            text = "".join(
                "{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(n, *at, *by) for n, at, by in rows
            )
            picture = _saved(Image.fromarray(noisy.astype(np.uint8)), "JPEG", quality=90)
            kinds.append({"jpg": picture, "png": _saved(mask, "PNG"), "txt": text.encode()})
        paths = []
        for number in range(self.count):
            folder = f"class {number % 2}" if self.labelled_by == "folder" else "images"
            places = {"jpg": folder, "png": "masks", "txt": "labels"}
            for suffix in {"jpg", self.labelled_by} & places.keys():
                (root / places[suffix]).mkdir(exist_ok=True)
                content = kinds[number % len(kinds)][suffix]
                (root / places[suffix] / f"{number}.{suffix}").write_bytes(content)
            paths.append(str(root / folder / f"{number}.jpg"))
        return np.array(paths)


def _saved(image, format, **options):
    image.save(file := BytesIO(), format, **options)
    return file.getvalue()


_IMAGENET, _COCO = (
    [(500, 375), (375, 500), (500, 333), (640, 480)],
    [(640, 480), (640, 427), (480, 640)],
)
SETS = {
    "imagenet": FileSet("ImageNet's recipe, on JPEG files of its sizes", _IMAGENET, 2048, 64),
    "large": FileSet("The same, on 12 megapixels", [(4000, 3000), (3000, 4000)], 64, 16),
    "yolo": FileSet("Ultralytics' recipe, on a YOLO set", _COCO, 1024, 16, "txt"),
    "segmentation": FileSet("Segmentation, on JPEG and PNG files", _IMAGENET, 1024, 16, "png"),
}


def policy_for(name, **settings):
    """Each gives uint8, as its peer in OpenCV does."""
    import augviz

    if name == "yolo":
        document = augviz.Policy.preset("ultralytics").to_dict()
        del document["output_range"]
        return augviz.Policy.from_dict(document)
    if name == "segmentation":
        steps = [{"op": "resized_crop", "area": [0.25, 1]}, _FLIP, {"op": "enhance"}]
        return augviz.Policy.preset("none", steps=steps, size=[SEGMENTATION_SIDE] * 2)
    steps = [{"op": "resized_crop"}, _FLIP, *STEPS["randaugment"]]
    return augviz.Policy.preset("none", steps=steps, size=[SIDE, SIDE], **settings)
