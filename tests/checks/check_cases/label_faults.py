"""Each bug beside the sound code that it differs from."""

import random
from pathlib import Path

import albumentations as A
import cv2
import kornia.augmentation as K
import numpy as np
import torch
from own_dataset import Own, pair
from PIL import Image, ImageOps
from torchvision import datasets, tv_tensors
from torchvision import transforms as T
from torchvision.transforms import functional as F
from torchvision.transforms import v2
from yard import MEAN, STD, WIDTH, corners, finds, mask_file, objects_of, passes, yard


def case_masks_drawn_separately():
    for_image = T.Compose([T.RandomRotation(40), T.ToTensor()])
    for_mask = T.Compose([T.RandomRotation(40), T.PILToTensor()])

    def both(image, mask):
        return for_image(image), for_mask(mask)

    def with_one_seed(image, mask):
        torch.manual_seed(seed := random.randrange(2**31))
        image = for_image(image)
        torch.manual_seed(seed)
        return image, for_mask(mask)

    finds(Own(lambda file: both(*pair(file))), "labels_misplaced", "RandomRotation")
    passes(Own(lambda file: with_one_seed(*pair(file))))
    finds(both, "labels_misplaced", data=Own(pair))
    passes(with_one_seed, data=Own(pair))


def case_a_plain_tensor_is_no_mask():
    steps = v2.Compose([v2.ToImage(), v2.ColorJitter(0.3), v2.RandomHorizontalFlip()])

    def load(file, wrap):
        image, mask = pair(file)
        return steps(image, wrap(torch.from_numpy(np.array(mask))))

    finds(Own(lambda file: load(file, torch.clone)), "labels_misplaced", "RandomHorizontalFlip")
    passes(Own(lambda file: load(file, tv_tensors.Mask)))


def case_the_wrong_axis_of_a_mask_is_flipped():
    def load(file, axis):
        image, mask = F.to_tensor(Image.open(file)), torch.tensor(np.array(pair(file)[1]))
        return (image.flip(2), mask.flip(axis)) if random.random() < 0.5 else (image, mask)

    finds(Own(lambda file: load(file, 0)), "labels_misplaced", "label_faults.py, line")
    passes(Own(lambda file: load(file, 1)))


def case_only_the_image_is_cropped():
    def load(file):
        image, mask = pair(file)
        return F.to_tensor(F.center_crop(image, 48)), np.array(mask.resize((48, 48), Image.NEAREST))

    finds(Own(load), "labels_misplaced")


def case_heavy_albumentations_are_sound():
    steps = A.Compose(
        [
            A.RandomResizedCrop((64, 64), scale=(0.3, 1)),
            A.D4(),
            A.Affine(rotate=(-40, 40), shear=10, border_mode=cv2.BORDER_REFLECT, p=0.6),
            A.OneOf([A.ElasticTransform(30, 6), A.GridDistortion(), A.Perspective()], p=0.6),
            A.OneOf([A.Solarize(), A.InvertImg(), A.ToGray(), A.ChannelShuffle(), A.CLAHE()]),
            A.OneOf([A.GaussNoise(), A.MotionBlur(), A.ImageCompression("jpeg", (30, 90))]),
            A.CoarseDropout(),
            A.Normalize(),
        ],
        A.BboxParams("coco", ["labels"]),
    )

    def load(file):
        image, mask = map(np.array, pair(file))
        return steps(image=image, mask=mask, bboxes=objects_of(file)[0], labels=[1, 1])

    passes(Own(load))
    passes(steps, data="labels.json")


def case_masks_are_blended():
    def load(file, filter):
        image, mask = (cv2.imread(each) for each in (file, mask_file(file)))
        mask = cv2.resize(mask[..., 0], (128, 128), interpolation=filter)
        return cv2.resize(image[..., ::-1], (128, 128)), mask

    finds(Own(lambda file: load(file, cv2.INTER_LINEAR)), "new_mask_values")
    passes(Own(lambda file: load(file, cv2.INTER_NEAREST)))
    smooth = A.Compose([A.HorizontalFlip(), A.Resize(50, 50, mask_interpolation=cv2.INTER_LINEAR)])
    finds(smooth, "new_mask_values", "Resize", data=Own(pair))


def case_masks_are_scaled_like_images():
    def load(file, convert):
        image, mask = pair(file)
        return F.to_tensor(image), convert(mask)

    finds(Own(lambda file: load(file, F.to_tensor)), "new_mask_values", words="scaled")
    finds(Own(lambda f: load(f, lambda m: F.to_tensor(m).long())), "new_mask_values", words="all 0")
    for convert in (
        lambda mask: torch.tensor(np.array(mask) > 0).float()[None],
        lambda mask: np.searchsorted([0, 3, 11], np.array(mask)),
        lambda mask: np.stack([np.array(mask) == each for each in (0, 3, 11)]).astype("float32"),
        lambda mask: np.array(mask.resize((24, 18), Image.NEAREST)),
    ):
        passes(Own(lambda file, convert=convert: load(file, convert)))


def case_boxes_are_not_resized_or_flipped():
    def load(file, scale=0.5, flips=True):
        image, boxes = Image.open(file).resize((48, 36)), corners(objects_of(file)[0]) * scale
        if random.random() < 0.5:
            image = ImageOps.mirror(image)
            boxes[:, [0, 2]] = 48 - boxes[:, [2, 0]] if flips else boxes[:, [0, 2]]
        return F.to_tensor(image), {"boxes": torch.tensor(boxes), "labels": torch.ones(2)}

    passes(Own(load))
    finds(Own(lambda file: load(file, scale=1)), "labels_misplaced")
    finds(Own(lambda file: load(file, flips=False)), "labels_misplaced")


def case_boxes_are_declared_in_the_wrong_format():
    def dataset(declared, convert):
        steps = A.Compose([A.HorizontalFlip(), A.Resize(64, 64)], A.BboxParams(declared, clip=True))
        return Own(lambda f: steps(image=np.array(Image.open(f)), bboxes=convert(objects_of(f)[0])))

    finds(dataset("coco", corners), "labels_misplaced")
    passes(dataset("coco", np.array))

    def as_yolo(boxes):
        return np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]]) / ([96, 72] * 2)

    passes(dataset("yolo", as_yolo))
    finds(dataset("yolo", lambda boxes: boxes / ([96, 72] * 2)), "labels_misplaced")


def case_a_torchvision_target_holds_cocos_boxes():
    def load(file):
        target = {"boxes": torch.tensor(objects_of(file)[0]), "labels": torch.ones(2)}
        return F.to_tensor(Image.open(file)), target

    finds(Own(load), "labels_misplaced", words="box_convert")


def case_boxes_with_no_file_are_compared_between_draws():
    def load(file, flips):
        image, (rows, columns) = (
            F.to_tensor(Image.open(file)),
            np.nonzero(np.array(pair(file)[1]) == 3),
        )
        left, right = columns.min(), columns.max() + 1
        if random.random() < 0.5:
            image = image.flip(2)
            left, right = (WIDTH - right, WIDTH - left) if flips else (left, right)
        return image, torch.tensor([[left, rows.min(), right, rows.max() + 1]])

    for flips in (True, False):
        dataset = Own(lambda file, flips=flips: load(file, flips))
        Path("labels.json").unlink()
        passes(dataset, lacking="no file") if flips else finds(dataset, "labels_misplaced")


def case_torchvisions_detection_recipe_is_sound():
    steps = v2.Compose(
        [
            v2.ToImage(),
            v2.RandomPhotometricDistort(),
            v2.RandomZoomOut(fill={tv_tensors.Image: (123, 117, 104), "others": 0}),
            v2.RandomIoUCrop(),
            v2.RandomHorizontalFlip(),
            v2.SanitizeBoundingBoxes(),
            v2.ToDtype(torch.float32, scale=True),
        ]
    )
    yard()
    coco = datasets.CocoDetection("images/all", "labels.json", transforms=steps)
    wrapped = datasets.wrap_dataset_for_transforms_v2(coco)
    loader = torch.utils.data.DataLoader(
        wrapped, 2, True, collate_fn=lambda b: tuple(zip(*b, strict=True))
    )
    passes(loader, data="labels.json")


def case_joints_under_a_mirror():
    def load(file, order=(1, 0, 2), moves=True):
        image, joints = F.to_tensor(Image.open(file)), objects_of(file)[1]
        if random.random() < 0.5:
            image, joints = image.flip(2), joints[:, order]
            joints[..., 0] = WIDTH - joints[..., 0] if moves else joints[..., 0]
        return {"image": image, "keypoints": joints}

    passes(Own(load))
    passes(Own(lambda file: (lambda s: s | {"keypoints": s["keypoints"] / [96, 72]})(load(file))))
    finds(Own(lambda file: load(file, order=(0, 1, 2))), "joints_not_swapped", words="left_hand")
    finds(Own(lambda file: load(file, moves=False)), "labels_misplaced")
    params = {"keypoint_params": A.KeypointParams("xy", remove_invisible=False)}
    mirror = A.Compose([A.Rotate(20), A.HorizontalFlip()], **params)
    finds(mirror, "joints_not_swapped", "HorizontalFlip", data="labels.json")
    passes(A.Compose([A.NoOp()], **params), data="labels.json")


def case_a_compose_of_ones_own():
    class Mirror:
        def __init__(self, moves):
            self.moves = moves

        def __call__(self, image, target):
            if random.random() < 0.5:
                return image, target
            boxes = target["boxes"].clone()
            boxes[:, [0, 2]] = image.width - boxes[:, [2, 0]] if self.moves else boxes[:, [0, 2]]
            return ImageOps.mirror(image), target | {"boxes": boxes}

    class Compose:
        def __init__(self, *transforms):
            self.transforms = transforms

        def __call__(self, image, target):
            for step in self.transforms:
                image, target = step(image, target)
            return image, target

    def tensors(image, target):
        return F.normalize(F.to_tensor(image), MEAN, STD), target

    yard()
    passes(Compose(Mirror(True), tensors), data="labels.json")
    finds(Compose(Mirror(False), tensors), "labels_misplaced", "Mirror", data="labels.json")


def case_kornia_carries_every_label():
    steps = K.RandomVerticalFlip(), K.RandomAffine(20, p=0.8), K.ColorJitter(0.2)
    container = K.AugmentationSequential(*steps, data_keys=["input", "mask"])

    def load(file):
        image, mask = pair(file)
        return container(F.to_tensor(image), F.pil_to_tensor(mask).float())

    passes(Own(load))
    passes(container, data=Own(pair))
    keys = ["input", "bbox_xyxy", "keypoints"]
    passes(K.AugmentationSequential(*steps[1:], data_keys=keys), data="labels.json")
    finds(
        K.AugmentationSequential(K.RandomHorizontalFlip(), data_keys=keys),
        "joints_not_swapped",
        data="labels.json",
    )


def case_rows_with_a_class_are_boxes_under_any_name():
    def load(file, is_sound, key):
        image, boxes = F.to_tensor(Image.open(file)), corners(objects_of(file)[0])
        if random.random() < 0.5:
            image = image.flip(2)
            boxes[:, [0, 2]] = WIDTH - boxes[:, [2, 0]] if is_sound else boxes[:, [0, 2]]
        if key:
            return {"img": image, key: np.column_stack([boxes, [1, 1]])}
        return image, np.column_stack([[0, 0], boxes / np.tile(image.shape[:0:-1], 2)])

    for key in ("", "annot"):
        finds(Own(lambda file, key=key: load(file, False, key)), "labels_misplaced", "line")
    passes(Own(lambda file: load(file, True, "")))
    passes(Own(lambda file: (Image.open(file), objects_of(file)[0][0])), "4 numbers was not taken")
