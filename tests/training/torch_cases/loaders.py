"""`TorchDataset` in a loader's workers, and the examples that train with it."""

import io
import re
import runpy
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from folders import made
from helpers import ROOT
from PIL import Image
from pytest import raises
from scenes import FLIP, MIX, PHOTOS, coco_file, painted, policy, same, saved, target
from torch.utils.data import DataLoader, Subset
from torchvision.datasets import ImageFolder
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.rpn import AnchorGenerator

import augviz
from augviz import DataError, TorchDataset, Transform


def mixed_sizes():
    sizes = {"cat/0.png": (90, 40), "cat/1.jpg": (31, 77), "dog/2.png": (12, 9)}
    made(Path(), {name: np.asarray(painted().resize(size)) for name, size in sizes.items()})
    return augviz.open_dataset(".")


def as_in_apply(batches, data, chosen):
    given = {key: [each[key] for each in data] for key in data[0]}
    for epoch, fed in batches.items():
        expected = augviz.apply(chosen, given, seed=5, epoch=epoch)
        assert np.array_equal(fed["images"].permute(0, 2, 3, 1), expected["images"])
        assert np.array_equal(fed["labels"], expected["labels"])


def case_forked_workers_give_the_pixels_of_apply():
    data, chosen = mixed_sizes(), policy("resized_crop", "mixup", size=[24, 36], num_classes=2)
    train = TorchDataset(data, chosen, seed=5)
    lasting = DataLoader(train, 3, num_workers=1, persistent_workers=True)
    batches = {0: next(iter(lasting)), 1: next(iter(lasting))}
    (batches[2],) = DataLoader(Subset(train, range(3)), 3, num_workers=2)
    train.set_epoch(9)
    (batches[9],) = lasting
    as_in_apply(batches, data, chosen)


def with_modules(samples):
    images, targets = torch.utils.data.default_collate(samples[3:])
    return torch.utils.data.default_collate(samples[:3]), images, targets, list(sys.modules)


class Transformed(list):
    def __getitem__(self, index):
        return self.transform(*super().__getitem__(index))


def case_a_spawned_worker_runs_an_op_of_ones_own_without_tensorflow():
    @augviz.op
    def halve(image):
        return image / 2

    data, chosen = mixed_sizes(), policy("rotate", "halve", size=[24, 36])
    scenes = Transformed([(painted(), target((0,))), (painted(), target())])
    scenes.transform = Transform(FLIP)
    both = TorchDataset(data, chosen, seed=5) + scenes
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "collate_fn": with_modules}
    ((batch, images, targets, modules),) = DataLoader(both, 5, **options)
    as_in_apply({0: batch}, data, chosen)
    assert len(images) == 2 and [len(each["boxes"]) for each in targets] == [1, 3]
    assert "tensorflow" not in modules and "tensorflow" not in sys.modules


def case_only_training_that_mixes_gets_rows_of_classes():
    saved([f"{name}/{n}.png" for name in "ab" for n in range(5)])
    for data in (ImageFolder("."), augviz.open_dataset(".")):
        train, val = TorchDataset(data, MIX, task="classification").split()
        assert train[0][1].shape == (2,) and train.class_names == ["a", "b"]
        ((_, labels),) = DataLoader(val, 2)
        assert labels.tolist() == [0, 1] and labels.dtype == torch.int64
    assert TorchDataset(data, MIX).split()[1][1]["labels"] == 1
    named = [{"image": photo, "label": n % 2} for n, photo in enumerate(PHOTOS)]
    assert TorchDataset(named, policy("mixup", num_classes=2))[0]["label"].shape == (2,)
    same(TorchDataset(named, policy(num_classes=2), training=False)[1]["label"], [0, 1])


def case_a_batch_carries_the_names_of_its_files():
    saved(names := ["a/0.png", "b/1.png"])
    (batch,) = DataLoader(TorchDataset(augviz.open_dataset("."), FLIP, file_names=True), 2)
    assert batch["file_names"] == names
    ((_, _, found),) = DataLoader(TorchDataset(ImageFolder("."), FLIP, file_names=True), 2)
    assert list(found) == [f"./{name}" for name in names]
    assert TorchDataset([Image.open(names[1])], FLIP, file_names=True)[0][1] == names[1]
    with raises(DataError, match="does not list its files"):
        TorchDataset(PHOTOS, FLIP, file_names=True)[0]


def case_mask_rcnn_takes_a_batch_as_it_is():
    coco_file([(0, 1, 2), (), (1,)])
    chosen = policy("rotate", size=[32, 48], output_range=[0, 1])
    data = TorchDataset(augviz.open_dataset("."), chosen, seed=0, task="instance_segmentation")
    backbone, anchors = torch.nn.Conv2d(3, 4, 8, 8), AnchorGenerator(((16,),), ((1.0,),))
    backbone.out_channels, small = 4, {"min_size": 32, "box_batch_size_per_image": 4}
    model = MaskRCNN(backbone, len(data.class_names), rpn_anchor_generator=anchors, **small)
    (batch,) = DataLoader(data, 3, num_workers=1)
    losses = model(*batch)
    assert losses["loss_mask"] > 0 and all(map(torch.isfinite, losses.values()))


def trained(example, score):
    options = ["--epochs", "2", "--size", "64", "--batch-size", "4", "--workers", "0"]
    torch.manual_seed(0)
    with patch.object(sys, "argv", ["", ".", *options]), redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
    found = re.findall(rf"loss ([\d.]+), {score} ([\d.]+)", printed.getvalue())
    assert len(found) == 2 and all(float(a) > 0 and float(b) <= 1 for a, b in found), found


def case_the_classifier_trains():
    saved([f"{name}/{n}.png" for name in "ab" for n in range(5)])
    trained("classifier.py", "accuracy")


def case_the_detector_trains():
    coco_file([(0, 1, 2), (), (1,), (0, 2), (2,)])
    trained("detector.py", "recall")


def case_the_segmenter_trains():
    coco_file([(0, 1, 2), (), (1,), (0, 2), (2,)])
    trained("segmenter.py", "mean IoU")
