"""Each bug beside the sound code that it differs from."""

import albumentations as A
import cv2
import numpy as np
import timm.data
import torch
from own_dataset import Own
from PIL import Image
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision import datasets, io
from torchvision import transforms as T
from torchvision.transforms import v2
from yard import MEAN, STD, finds, passes, yard


def through(*steps):
    yard()
    return datasets.ImageFolder("images", T.Compose(steps))


def case_red_and_blue():
    steps = A.Compose([A.HorizontalFlip(), A.ColorJitter(), A.Normalize()])

    def load(file, converts):
        image = cv2.imread(file)
        for _ in range(converts):
            image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        return steps(image=image)["image"]

    finds(Own(lambda file: load(file, 0)), "channels_swapped", "load (value_faults.py")
    passes(Own(lambda file: load(file, 1)))
    finds(
        Own(lambda f: cv2.cvtColor(np.array(Image.open(f)), cv2.COLOR_BGR2RGB)), "channels_swapped"
    )
    passes(Own(lambda file: io.decode_image(file) / 255))
    passes(Own(lambda file: cv2.imread(file, cv2.IMREAD_COLOR_RGB)))
    passes(Own(lambda file: cv2.imread(file) - np.float32([104, 117, 124])), "seems to mean")


def case_scaled_twice_or_not_at_all():
    finds(through(T.ToTensor(), lambda x: x / 255, T.Normalize(MEAN, STD)), "value_range", "lambda")
    finds(A.Compose([A.ToFloat(), A.Normalize()]), "value_range", "Normalize", "ToFloat")
    finds(
        through(T.PILToTensor(), v2.ToDtype(torch.float32), T.Normalize(MEAN, STD)),
        "value_range",
        "Normalize",
    )
    finds(
        through(T.ToTensor(), T.Normalize(MEAN, STD), T.Normalize(MEAN, STD)),
        "value_range",
        "1.3",
        "twice",
    )
    finds(
        through(T.ToTensor(), T.Normalize([124, 116, 104], [58, 57, 57])),
        "value_range",
        "Normalize",
    )
    passes(
        through(T.PILToTensor(), v2.ToDtype(torch.float32), T.Normalize([124, 116, 104], [58] * 3))
    )
    passes(through(T.Grayscale(), T.ToTensor(), T.Normalize([0.5], [0.5])))


def case_colour_ops_after_normalising():
    normalise = T.ToTensor(), T.Normalize(MEAN, STD)
    finds(
        through(*normalise, T.ColorJitter(0.3)), "value_range", "ColorJitter", "after normalising"
    )
    finds(
        A.Compose([A.Normalize(), A.RandomBrightnessContrast()]),
        "value_range",
        "RandomBrightnessContrast",
    )
    passes(
        through(
            *normalise,
            T.RandomErasing(),
            T.GaussianBlur(3),
            T.RandomCrop(64, 4),
            T.RandomRotation(9),
        )
    )


def case_floats_in_levels_are_clipped():
    steps = A.Compose([A.RandomBrightnessContrast(p=0.5)])
    dataset = Own(lambda file: steps(image=np.float32(Image.open(file)))["image"])
    finds(dataset, "value_range", "RandomBrightnessContrast", "clipped")


def case_the_wrong_axis():
    def by_row(file):
        image = np.float32(Image.open(file)) / 255
        for channel in range(3):
            image[channel] = (image[channel] - MEAN[channel]) / STD[channel]
        return image

    def standardised(file, axis):
        image = np.float32(Image.open(file))
        return (image - image.mean(axis, keepdims=True)) / (image.std(axis, keepdims=True) + 1)

    finds(Own(by_row), "value_range", "by_row", "wrong axis")
    for axis in (0, (1, 2), 2):
        finds(
            Own(lambda file, axis=axis: standardised(file, axis)), "value_range", "", "wrong axis"
        )
    passes(Own(lambda file: standardised(file, (0, 1))))
    finds(Own(lambda file: np.array(Image.open(file)).reshape(3, 72, 96)), "pixels_scrambled")


def case_nan_and_errors_name_their_step():
    finds(through(T.ToTensor(), T.Normalize(MEAN, STD), torch.sqrt), "value_range", "sqrt", "NaN")
    finds(through(T.RandomApply([T.RandomCrop(200)], 0.2), T.ToTensor()), "error", "RandomCrop")


def case_images_in_memory():
    class Kept(Dataset):
        def __init__(self, copies):
            self.images, self.copies = np.stack([np.float32(Image.open(f)) for f in yard()]), copies

        def __len__(self):
            return len(self.images)

        def __getitem__(self, index):
            image = self.images[index].copy() if self.copies else self.images[index]
            image /= 255
            return image

    passes(Kept(True), "red and blue")
    finds(spoiling := Kept(False), "source_altered")
    assert np.array_equal(spoiling.images, Kept(True).images)
    passes(
        TensorDataset(torch.tensor(spoiling.images).permute(0, 3, 1, 2) / 255, torch.zeros(6)),
        "red and blue",
    )


def case_the_recipes_of_torchvision_and_timm_are_sound():
    normalise = T.ToTensor(), T.Normalize(MEAN, STD)
    for table in (T.RandAugment(), T.TrivialAugmentWide(), T.AutoAugment(), T.AugMix()):
        dataset = through(
            T.RandomResizedCrop(48), T.RandomHorizontalFlip(), table, *normalise, T.RandomErasing()
        )
        passes(DataLoader(dataset, 2, shuffle=True, num_workers=2))
    for is_training in (True, False):
        dataset = timm.data.create_dataset("", "images")
        options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
        loader = timm.data.create_loader(
            dataset,
            (3, 48, 48),
            2,
            is_training,
            num_workers=2,
            device=torch.device("cpu"),
            **options,
        )
        passes(loader, training=is_training)


def case_a_second_view_does_not_follow_the_first():
    view = T.Compose([T.ColorJitter(0.4), T.ToTensor(), T.Normalize(MEAN, STD)])
    passes(Own(lambda file: ([view(image := Image.open(file)), view(image)], 0)))


def case_samples_that_make_no_batch():
    photos = Own(lambda file: T.ToTensor()(Image.open(file))[:, : 40 + int(file[-5])])
    finds(torch.utils.data.DataLoader(photos, 2), "error", words="cannot stack")
    passes(torch.utils.data.DataLoader(photos, 1))
