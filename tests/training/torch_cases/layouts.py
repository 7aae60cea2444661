"""The forms that people's samples have. Labels move with the image, or the sample is refused."""

import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from pycocotools import mask as coco
from pytest import raises
from scenes import (
    BOXES,
    FLIP,
    HEIGHT,
    MIRRORED,
    MIX,
    WIDTH,
    annotations,
    coco_file,
    masks_of,
    painted,
    policy,
    same,
    target,
)
from torch.utils.data import ConcatDataset, DataLoader
from torchvision import tv_tensors
from torchvision.datasets import CocoDetection, wrap_dataset_for_transforms_v2
from torchvision.ops import box_convert, masks_to_boxes

import augviz
from augviz import DataError, TorchDataset

CLASSES = (masks_of() * np.uint8([1, 2, 3])[:, None, None]).max(0)
JOINTS = np.float32([[[5, 7, 2], [20, 9, 1]], [[15, 13, 2], [0, 0, 0]], [[50, 3, 2], [55, 4, 2]]])
SWAPPED = [[[40, 9, 1], [55, 7, 2]], [[0, 0, 0], [45, 13, 2]], [[5, 4, 2], [10, 3, 2]]]
PAIRED = policy("horizontal_flip", flip_pairs=[[0, 1]])
CUT = policy({"op": "translate", "x": 0.25})
"""It moves 15 pixels to the right, and so loses the last object."""


def moved(sample, chosen=FLIP, **options):
    return TorchDataset([sample], chosen, seed=0, **options)[0]


def in_format(boxes, name):
    return box_convert(torch.tensor(boxes, dtype=torch.float32), "xyxy", name)


def case_a_mask_in_a_pair_comes_as_cross_entropy_takes_it():
    palette = Image.fromarray(CLASSES)
    palette.putpalette(bytes(range(255, -1, -1)) * 3)
    tensor, grey = torch.tensor(CLASSES), Image.fromarray(CLASSES)
    masks = CLASSES, CLASSES[..., None], tensor, tensor[None], tv_tensors.Mask(grey), palette
    pairs = [(painted(), mask) for mask in (*masks, grey, grey.convert("RGB"))]
    ((images, found),) = DataLoader(TorchDataset(pairs, FLIP), 8)
    same(images, [masks_of()[..., ::-1] * 255] * 8)
    same(found, [CLASSES[:, ::-1]] * 8)
    assert torch.nn.functional.cross_entropy(torch.zeros(8, 4, HEIGHT, WIDTH), found) > 0
    same(moved((painted(), tensor[None] / 3))[1], CLASSES[None, :, ::-1] / 3)
    same(moved((painted(), tv_tensors.Mask(masks_of())))[1], masks_of()[..., ::-1])


def case_a_mask_follows_under_the_names_of_hugging_face():
    for key in ("label", "annotation", "mask"):
        found = moved({"pixel_values": painted(), key: Image.fromarray(CLASSES), "id": "a"})
        assert list(found) == ["pixel_values", key, "id"] and found[key].dtype == torch.int64
        same(found[key], CLASSES[:, ::-1])
    assert moved({"image": painted(), "mask": CLASSES > 0})["mask"].dtype == torch.bool


def case_a_target_moves_wherever_it_stands():
    given = target() | {"keypoints": torch.tensor(JOINTS)}
    flat = moved({"image": painted(), **given}, PAIRED)
    nested = moved({"images": painted(), "labels": 5, "target": given}, PAIRED)
    for found in (moved((painted(), given), PAIRED)[1], flat, nested["target"]):
        same(found["boxes"], MIRRORED)
        same(found["masks"], masks_of()[..., ::-1])
        same(found["keypoints"], SWAPPED)
        for key in ("labels", "area", "iscrowd", "image_id"):
            assert torch.equal(found[key], given[key]) and found[key].dtype == given[key].dtype
    assert nested["labels"] == 5 and given["boxes"].tolist() == BOXES.tolist()


def case_an_object_that_leaves_takes_its_fields_along():
    _, found = moved((painted(), target((2, 0)) | {"names": ["blue", "red"]}), CUT)
    same(found["boxes"], [[19, 6, 39, 20]])
    same(found["masks"], masks_of([[19, 6, 39, 20]]))
    assert (found["labels"].tolist(), found["names"]) == ([1], ["red"])
    _, found = moved((painted(), target((2,))), CUT)
    assert found["boxes"].shape == (0, 4) and found["masks"].shape == (0, HEIGHT, WIDTH)
    assert found["image_id"].tolist() == [77]
    _, found = moved((painted(), target()), policy(size=[20, 30]))
    same(found["area"], target()["area"] / 4)


def case_the_tv_tensors_of_a_tuple_move():
    size = {"canvas_size": (HEIGHT, WIDTH)}
    boxes = tv_tensors.BoundingBoxes(in_format(BOXES, "cxcywh"), format="CXCYWH", **size)
    points = tv_tensors.KeyPoints(JOINTS[[0, 2, 2], :, :2], **size)
    image, masks = tv_tensors.Image(painted()), tv_tensors.Mask(masks_of())
    found = moved((image, boxes, torch.tensor([1, 2, 3]), masks, points, "a.png"), PAIRED)
    same(found[1], MIRRORED)
    same(found[3], masks_of()[..., ::-1])
    same(found[4], np.array(SWAPPED)[[0, 2, 2], :, :2])
    assert found[2].tolist() == [1, 2, 3] and found[5] == "a.png"


def case_masks_and_keypoints_within_bounding_boxes_move_and_are_padded():
    def scene(count):
        parts = {"boxes": BOXES, "labels": np.arange(3), "masks": masks_of(), "keypoints": JOINTS}
        return {"images": painted(), "bounding_boxes": {k: v[:count] for k, v in parts.items()}}

    (batch,) = DataLoader(TorchDataset([scene(3), scene(1)], PAIRED), 2)
    found = batch["bounding_boxes"]
    assert found["labels"].tolist() == [[0, 1, 2], [0, -1, -1]]
    same(found["masks"][0], masks_of()[..., ::-1])
    same(found["keypoints"][0], SWAPPED)
    assert not found["masks"][1, 1:].any()


def case_boxes_are_padded_across_the_parts_of_a_concat_dataset():
    scenes = [
        {"images": painted(), "bounding_boxes": {"boxes": BOXES[:n], "labels": [7] * n}}
        for n in range(3)
    ]
    whole = TorchDataset(scenes, FLIP)
    for data in (whole, ConcatDataset([TorchDataset([each], FLIP) for each in scenes])):
        (batch,) = DataLoader(data, 3)
        assert batch["bounding_boxes"]["labels"].tolist() == [[-1, -1], [7, -1], [7, 7]]
        same(batch["bounding_boxes"]["boxes"][2], MIRRORED[:2])


def case_the_objects_of_hugging_face_need_their_format_and_keep_it():
    for name in ("xyxy", "xywh"):
        objects = {"id": [7, 8, 9], "bbox": in_format(BOXES, name).tolist(), "category": [0, 1, 2]}
        sample = {"image_id": 3, "image": painted(), "objects": objects}
        found = moved(sample, box_format=name)["objects"]
        assert found == objects | {"bbox": in_format(MIRRORED, name).tolist()}
        assert moved(sample, CUT, box_format=name)["objects"]["id"] == [7, 8]
    _, found = moved(sample, box_format="xywh", task="detection")
    same(found["boxes"], MIRRORED)
    assert (found["labels"].tolist(), found["image_id"]) == ([1, 2, 3], 3)
    with raises(DataError, match=r"Sample 0: .*box_format='xyxy'"):
        moved(sample)


def case_a_list_of_annotations_moves_and_stays_a_list():
    given = annotations()
    given[1]["segmentation"] = coco.encode(np.asfortranarray(masks_of()[1]))
    for record, joints in zip(given, JOINTS, strict=True):
        record["keypoints"] = joints.ravel().tolist()
    found = moved({"image": painted(), "annotations": given}, PAIRED)["annotations"]
    same([each["bbox"] for each in found], in_format(MIRRORED, "xywh"))
    same([each["keypoints"] for each in found], np.reshape(SWAPPED, (3, 6)))
    same(coco.decode(found[1]["segmentation"]), masks_of()[1, :, ::-1])
    ring = np.reshape(found[0]["segmentation"], (-1, 2))
    same([*ring.min(0), *ring.max(0)], MIRRORED[0])
    stated = [{"bbox": BOXES[0].tolist(), "bbox_mode": 0, "category_id": 0}]
    scenes = [{"image": painted(), "annotations": own} for own in (stated, [])]
    (batch,) = DataLoader(TorchDataset(scenes, policy("horizontal_flip", "mixup")), 2)
    assert batch["annotations"] == [[stated[0] | {"bbox": MIRRORED[0].tolist()}]] * 2


def case_what_cannot_move_is_refused():
    image, boxes = painted(), {"boxes": BOXES, "labels": [1, 2, 3]}
    refused = {
        "not colours": (image, image),
        "array of .3, 4.": (image, BOXES),
        "array of .3, 40, 60.": (image, torch.rand(3, HEIGHT, WIDTH)),
        "array of .4, 4.": (image, Image.new("L", (4, 4))),
        "would not move": (image, (Image.fromarray(CLASSES), 3)),
        "'landmarks' in 'target'": (image, boxes | {"landmarks": JOINTS}),
        "'polygon' in 'annotations'": {"image": image, "annotations": annotations(polygon=[1, 2])},
        "3 'boxes' and 2 'labels'": (image, boxes | {"labels": [1, 2]}),
        "wrap_dataset_for_transforms_v2": (image, {"annotation": {"object": [{"bndbox": {}}]}}),
        "another under 'annotation'": {"image": image, "mask": CLASSES, "annotation": CLASSES},
        "a list of polygons": (image, annotations(segmentation={"size": [2, 2], "counts": [4]})),
        "must be a dict of 'boxes'": {"images": image, "bounding_boxes": BOXES},
        "cannot be read as an array": {"image": image, **boxes, "keypoints": [[1], [], [2]]},
        "An image must be": (),
        "needs the key 'images'": {"picture": image},
    }
    for message, sample in refused.items():
        with raises(DataError, match=f"^Sample 0: .*{message}"):
            moved(sample)
    with raises(DataError, match="keeps the masks of only one"):
        moved((image, target()), MIX)
    with raises(DataError, match="class 0, which torchvision's detectors keep"):
        moved((image, boxes | {"labels": [0, 1, 2]}), task="detection")
    with raises(DataError, match="needs the mask of each image"):
        moved((image, boxes), task="segmentation")


def case_coco_detection_gives_the_targets_of_torchvision():
    document = coco_file([(0, 1, 2), (), (1, 2)])
    document["annotations"][-1]["iscrowd"] = 1
    Path("coco.json").write_text(json.dumps(document))
    data = CocoDetection(".", "coco.json")
    train = TorchDataset(data, FLIP, file_names=True)
    ((images, targets, names),) = DataLoader(train, 3)
    assert images.shape == (3, 3, HEIGHT, WIDTH) and list(names) == ["0.png", "1.png", "2.png"]
    assert [each["labels"].tolist() for each in targets] == [[1, 2, 3], [], [2]]
    assert [each["image_id"] for each in targets] == [100, 101, 102]
    assert targets[1]["masks"].shape == (0, HEIGHT, WIDTH)
    assert train.class_names == ["background", "r", "g", "b"]
    assert TorchDataset(data, FLIP, training=False)[2][1]["iscrowd"].tolist() == [0, 1]
    assert "masks" not in TorchDataset(data, FLIP, task="detection")[0][1]
    wrapped = wrap_dataset_for_transforms_v2(data, target_keys=["boxes", "labels", "masks"])
    ((_, (theirs, empty)),) = DataLoader(TorchDataset(wrapped, FLIP), 2, sampler=[0, 1])
    for found in (targets[0], theirs):
        same(found["boxes"], MIRRORED)
        same(found["masks"], masks_of()[..., ::-1])
    assert empty["boxes"].shape == (0, 4) and empty["labels"].dtype == torch.int64


def case_annotations_without_masks_get_none_from_an_empty_image():
    pairs = [(painted(), annotations(segmentation=[])), (painted(()), [])]
    for _, found in TorchDataset(pairs, MIX, seed=0).__getitems__([0, 1]):
        assert "masks" not in found and found["labels"].tolist() == [1, 2, 3]


def case_class_0_is_kept_for_the_background():
    coco_file([(0, 2), (1,)], first_id=0)
    for data in (CocoDetection(".", "coco.json"), augviz.open_dataset(".")):
        train = TorchDataset(data, FLIP, task="instance_segmentation")
        assert [train.class_names[n] for n in train[0][1]["labels"]] == ["r", "b"]
        assert train.class_names == ["background", "r", "g", "b"]
        same(train[0][1]["masks"], masks_of()[[0, 2], :, ::-1])
    _, mask = TorchDataset(data, FLIP, task="segmentation")[0]
    same(mask, np.tensordot([1, 0, 3], masks_of(), 1)[:, ::-1])


def case_instances_stay_on_their_pixels_through_turns_and_mixes():
    contents = [(0, 1, 2), (), (1,), (0, 2), (1, 2)]
    pairs = [(painted(own), target(own)) for own in contents]
    for steps in (["rotate"], ["mosaic"], ["cutmix", "rotate"], ["copy_paste"], ["elastic"]):
        chosen = policy(*steps, interpolation="nearest", fill=0, size=[HEIGHT, WIDTH])
        for indices in (range(5), [0, 3]):
            for image, found in TorchDataset(pairs, chosen, seed=1).__getitems__(indices):
                shown = torch.zeros(3, HEIGHT, WIDTH, dtype=torch.bool)
                for label, mask in zip(found["labels"], found["masks"], strict=True):
                    shown[label - 1] |= mask > 0
                assert (shown != (image > 127)).float().mean() < 0.02, steps
                tight = masks_to_boxes(found["masks"]) + torch.tensor([0, 0, 1, 1])
                assert ((tight - found["boxes"]).abs() < 3).all(), steps


def case_a_turned_box_stays_tight_around_its_mask():
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    disc = {"boxes": [[18, 8, 42, 32]], "masks": (np.hypot(x - 30, y - 20) < 12)[None]}
    _, found = moved((painted(), disc), policy({"op": "rotate", "degrees": 45}))
    assert (found["boxes"] - torch.tensor(disc["boxes"])).abs().max() < 1
    assert found["masks"].dtype == torch.bool


def case_a_semantic_mask_and_instances_move_together():
    sample = {"image": painted(), "mask": CLASSES, "target": target()}
    found = moved(sample, policy("rotate"))
    same(
        found["mask"] % 255,
        (found["target"]["masks"] * torch.tensor([[[1]], [[2]], [[3]]])).amax(0),
    )


def case_images_for_detection_may_differ_in_size():
    pairs = [(painted().crop((0, 0, side, HEIGHT)), {"boxes": BOXES[:1]}) for side in (60, 30)]
    (found,) = DataLoader(TorchDataset(pairs, FLIP), 2, collate_fn=list)
    same([own["boxes"][0] for _, own in found], [[36, 6, 56, 20], [6, 6, 26, 20]])
