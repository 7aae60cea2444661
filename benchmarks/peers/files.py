"""Recipes from files. `images` are paths, and `paths` is where augviz and its libraries lie."""

import random
import sys
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from file_sets import SEGMENTATION_SIDE, SETS, policy_for
from rounds import CORES
from workloads import SIDE

_YOLO_SIDE, _LEVELS = 640, np.arange(256)


def _classifying():
    """Shrinking is antialiased, as augviz's is."""
    from peers.albumentations import A, cv2, layers

    crop = A.RandomResizedCrop((SIDE, SIDE), area_for_downscale="image")
    transform = A.Compose([crop, A.HorizontalFlip(), *layers(SIDE)])
    return lambda path: (transform(image=cv2.imread(path, cv2.IMREAD_COLOR_RGB))["image"], 0)


def _segmenting():
    from peers.albumentations import A, cv2

    crop = A.RandomResizedCrop((SEGMENTATION_SIDE,) * 2, (0.25, 1), area_for_downscale="image")
    transform = A.Compose([crop, A.HorizontalFlip(), A.ColorJitter(0.4, 0.4, 0.4, 0.1, p=1)])

    def sample(path):
        mask = cv2.imread(path.replace("images", "masks")[:-3] + "png", cv2.IMREAD_GRAYSCALE)
        done = transform(image=cv2.imread(path, cv2.IMREAD_COLOR_RGB), mask=mask)
        return done["image"], done["mask"]

    return sample


def _detecting():
    """Ultralytics' steps. As there, a mosaic's other three photos are ones that it read lately."""
    from peers.albumentations import cv2

    recent, side = deque(maxlen=64), _YOLO_SIDE

    def sample(path):
        image = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        text = Path(path.replace("images", "labels")[:-3] + "txt").read_text()
        rows = np.float32([line.split() for line in text.splitlines()])
        corners = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2])
        recent.append((image, corners * np.tile(image.shape[1::-1], 2)))
        canvas, boxes = np.full((2 * side, 2 * side, 3), 114, np.uint8), []
        x, y = (random.randrange(side // 2, 3 * side // 2) for _ in "xy")
        for number, (part, own) in enumerate([recent[-1], *random.choices(recent, k=3)]):
            height, width = part.shape[:2]
            left, top = x - width * (1 - number % 2), y - height * (1 - number // 2)
            shown = part[max(-top, 0) : 2 * side - top, max(-left, 0) : 2 * side - left]
            canvas[max(top, 0) :, max(left, 0) :][: len(shown), : shown.shape[1]] = shown
            boxes.append(own + np.array([left, top] * 2))
        scale, shift = random.uniform(0.5, 1.5), np.random.uniform(0.4, 0.6, 2) * side
        matrix = np.column_stack([scale * np.eye(2), shift - scale * side])
        image = cv2.warpAffine(canvas, matrix, (side, side), borderValue=(114,) * 3)
        moved = np.vstack(boxes) * scale + np.tile(matrix[:, 2], 2)
        boxes = moved.clip(0, side)
        areas = [np.prod(each[:, 2:] - each[:, :2], axis=1) for each in (boxes, moved)]
        boxes[areas[0] < 0.1 * areas[1]] = 0
        gains = 1 + np.random.uniform(-1, 1, 3) * (0.015, 0.7, 0.4)
        table = np.dstack([_LEVELS * gains[0] % 180, *(_LEVELS * gains[1:, None]).clip(0, 255)])
        hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), table.astype(np.uint8))
        image = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
        if random.random() < 0.5:
            image, boxes[:, [2, 0]] = cv2.flip(image, 1), side - boxes[:, [0, 2]]
        return image, boxes

    return sample


def _reader(name):
    return {"yolo": _detecting, "segmentation": _segmenting}.get(name, _classifying)()


def bare(name, images):
    sample, rows, paths = _reader(name), SETS[name].rows, images.tolist()

    def run():
        for first in range(0, len(paths), rows):
            for part in zip(*map(sample, paths[first : first + rows]), strict=True):
                np.stack(part)

    return run


def _epoch_of(name, dataset):
    from torch.utils.data import DataLoader

    loader = DataLoader(dataset, SETS[name].rows, shuffle=True, num_workers=CORES)
    return lambda: sum(1 for _ in loader)


def opencv(name, images, paths):
    from torch.utils.data import Dataset

    class Files(Dataset):
        """It gives what a model takes, as augviz does: channels first, and masks of int64."""

        __len__ = images.__len__

        def __getitem__(self, index):
            image, target = sample(images[index].item())
            return image.transpose(2, 0, 1), target.astype(
                int
            ) if name == "segmentation" else target

    sample = _reader(name)
    return _epoch_of(name, Files())


def _image_folder(images, transform=None):
    from torchvision.datasets import ImageFolder

    return ImageFolder(Path(images[0]).parents[1], transform)


def torchvision(name, images, paths):
    from torchvision import transforms as T

    steps = [T.RandomResizedCrop(SIDE), T.RandomHorizontalFlip()]
    steps += [T.RandAugment(2, 9, interpolation=T.InterpolationMode.BILINEAR), T.ToTensor()]
    steps += [T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    return _epoch_of(name, _image_folder(images, T.Compose(steps)))


def augviz(name, images, paths, cache_gb=0, is_folder=False, **settings):
    sys.path += paths.tolist()
    import augviz

    root = Path(images[0]).parents[1]
    data = _image_folder(images) if is_folder else augviz.open_dataset(root, cache_gb=cache_gb)
    return _epoch_of(name, augviz.TorchDataset(data, policy_for(name, **settings)))


augviz_cached = partial(augviz, cache_gb=2)
augviz_normalized = partial(augviz, normalize="imagenet")
augviz_on_image_folder = partial(augviz_normalized, is_folder=True)
