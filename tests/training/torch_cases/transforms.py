"""`Transform`, where a transform of torchvision or Albumentations would stand."""

import os
from unittest.mock import patch

import numpy as np
import torch
from pytest import raises
from scenes import (
    BOXES,
    FLIP,
    HEIGHT,
    MIRRORED,
    MIX,
    PHOTOS,
    TURN,
    WIDTH,
    coco_file,
    masks_of,
    painted,
    pictures,
    policy,
    same,
    saved,
)
from torch.utils.data import DataLoader
from torchvision.datasets import CocoDetection, ImageFolder
from torchvision.transforms import v2

from augviz import DataError, Transform


def case_it_gives_what_torchvision_does():
    ours = Transform(policy("horizontal_flip", normalize="imagenet"))
    scaling = v2.ToDtype(torch.float32, scale=True)
    normalizing = v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    theirs = v2.Compose([v2.ToImage(), v2.RandomHorizontalFlip(1), scaling, normalizing])
    same(ours(painted()), theirs(painted()))
    same(ours(painted().convert("L")), theirs(painted().convert("L").convert("RGB")))
    same(v2.Compose([Transform(FLIP), scaling, normalizing])(painted()), theirs(painted()))
    coco_file([(0, 1, 2)])
    same(CocoDetection(".", "coco.json", transforms=ours)[0][1]["boxes"], MIRRORED)
    views = Transform(policy("rotate", views=3))(painted())
    assert len(pictures(views)) == 3


def case_it_gives_what_albumentations_does():
    import albumentations as A

    fractions = np.hstack([(BOXES[:, :2] + BOXES[:, 2:]) / 2, BOXES[:, 2:] - BOXES[:, :2]])
    given = {"image": np.asarray(painted()), "mask": masks_of()[0], "class_labels": [*"rgb"]}
    given |= {"masks": [masks_of()[1] * 5, masks_of().sum(0, np.uint8)]}
    for name, boxes in {"pascal_voc": BOXES, "yolo": fractions / ([WIDTH, HEIGHT] * 2)}.items():
        options = A.BboxParams(name, label_fields=["class_labels"])
        theirs = A.Compose([A.HorizontalFlip(p=1)], options)(bboxes=boxes.tolist(), **given)
        ours = Transform(FLIP, box_format=name)(bboxes=boxes.tolist(), **given)
        assert ours.keys() == theirs.keys() and ours["class_labels"] == theirs["class_labels"]
        for key in ("image", "mask", "masks", "bboxes"):
            same(ours[key], theirs[key])
    flip = Transform(policy("horizontal_flip", flip_pairs=[]), box_format="pascal_voc")
    for boxes, wanted in (([], []), ([[4, 6, 24, 20, "red"]], [[36, 6, 56, 20, "red"]])):
        found = flip(image=given["image"], bboxes=boxes, keypoints=[(5, 7), (20, 9)])
        assert found["bboxes"] == wanted and found["keypoints"].tolist() == [[55, 7], [40, 9]]
    tensor = Transform(FLIP, to_tensor=True)(image=given["image"])["image"]
    same(tensor, given["image"][:, ::-1].transpose(2, 0, 1))


def case_draws_differ_between_calls_workers_epochs_and_ranks_and_follow_the_seed():
    def run(rank="0", **workers):
        torch.manual_seed(0)
        data = ImageFolder(".", transform=Transform(TURN))
        with patch.dict(os.environ, RANK=rank, WORLD_SIZE="2"):
            loader = DataLoader(data, 2, sampler=[0] * 4, **workers)
            return pictures(torch.cat([images for _ in range(2) for images, _ in loader]))

    saved(["a/0.png"])
    for workers in ({}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}):
        first = run(**workers)
        assert len(first | run("1", **workers)) == 16 and first == run(**workers)


def case_forks_of_another_kind_draw_apart():
    turn, (reading, writing) = Transform(TURN, seed=1), os.pipe()
    for _ in range(2):
        if not (child := os.fork()):
            try:
                os.write(writing, turn(image=PHOTOS[0])["image"].tobytes())
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    os.close(writing)
    first, second = (os.read(reading, PHOTOS[0].size) for _ in range(2))
    assert first and second and first != second


def case_a_mix_is_refused_in_training_only():
    with raises(DataError, match="TorchDataset"):
        Transform(MIX)
    assert Transform(MIX, training=False)(painted(), 4)[1] == 4
