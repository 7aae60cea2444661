"""Each bug beside the sound code that it differs from."""

import random
from functools import cache

import albumentations as A
import datasets as hugging_face
import lightning
import numpy as np
import torch
from own_dataset import Own
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset, get_worker_info, random_split
from torchvision import datasets
from torchvision import transforms as T
from yard import finds, passes, yard

import augviz

RANDOM = T.Compose([T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor()])
FIXED = T.Compose([T.Resize(32), T.ToTensor()])


def folder(transform):
    yard()
    return datasets.ImageFolder("images", transform)


def case_albumentations_in_workers():
    def loader(steps, **options):
        dataset = Own(
            lambda file: RANDOM(Image.fromarray(steps(image=np.array(Image.open(file)))["image"]))
        )
        return DataLoader(dataset, 2, shuffle=True, num_workers=2, **options)

    def reseed(_):
        turning.set_random_seed(get_worker_info().seed % 2**32)

    turning = A.Compose([A.Rotate(30, p=1)])
    finds(
        loader(turning), "repeated_draws", "steps", "every worker makes the same draws, and every"
    )
    passes(loader(turning, worker_init_fn=reseed))
    passes(loader(A.Compose([A.Resize(48, 48)])))  # whose generator decides nothing


def case_generators_in_workers():
    def noisy(draw):
        return Own(lambda file: np.float32(Image.open(file)) / 255 * draw())

    def loader(dataset, **options):
        return DataLoader(dataset, num_workers=2, **options)

    own = np.random.default_rng(0)
    finds(loader(noisy(lambda: own.uniform(0.5, 1))), "repeated_draws", "own")
    shared = noisy(lambda: np.random.uniform(0.5, 1))
    passes(loader(shared))
    passes(loader(noisy(lambda: np.random.default_rng().uniform(0.5, 1))))
    finds(
        loader(shared, worker_init_fn=np.random.seed), "repeated_draws", words="loader, every epoch"
    )
    passes(loader(shared, worker_init_fn=np.random.seed, persistent_workers=True))


def case_a_stream_that_no_worker_shares():
    class Stream(IterableDataset):
        def __init__(self, is_shared):
            self.files, self.is_shared = yard(), is_shared

        def __iter__(self):
            worker = get_worker_info() if self.is_shared else None
            for file in self.files[worker.id :: worker.num_workers] if worker else self.files:
                yield FIXED(Image.open(file))

    finds(DataLoader(Stream(False), num_workers=2), "repeated_draws", words="whole dataset")
    passes(DataLoader(Stream(True), num_workers=2))


def case_training_data_never_varies():
    def seeded(file):
        torch.manual_seed(0)
        return RANDOM(Image.open(file))

    train_loader = DataLoader(folder(FIXED))
    finds(train_loader, "not_random", words="nothing is augmented")
    finds(Own(seeded), "not_random", "RandomResizedCrop")
    finds(Own(cache(lambda file: RANDOM(Image.open(file)))), "not_random", training=True)
    passes(folder(T.Compose([T.RandomHorizontalFlip(0.03), T.ToTensor()])), training=True)


def case_validation_data_varies():
    _, held_out = random_split(folder(RANDOM), [4, 2])
    val_loader = DataLoader(held_out)
    finds(val_loader, "random_in_evaluation", "RandomResizedCrop")
    val_loader = DataLoader(folder(FIXED), shuffle=True, num_workers=2)
    passes(val_loader)


def case_a_lightning_data_module():
    class Module(lightning.LightningDataModule):
        def __init__(self, held_out):
            super().__init__()
            self.held_out = held_out

        def setup(self, stage):
            self.parts = folder(RANDOM), folder(self.held_out)

        def train_dataloader(self):
            return DataLoader(self.parts[0])

        def val_dataloader(self):
            return DataLoader(self.parts[1])

    passes(Module(FIXED))
    finds(Module(RANDOM), "random_in_evaluation")


def case_a_hugging_face_dataset():
    def dataset(steps):
        files = hugging_face.Dataset.from_dict({"image": [str(each) for each in yard()]})
        return files.cast_column("image", hugging_face.Image()).with_transform(
            lambda batch: batch | {"pixel_values": [steps(each) for each in batch["image"]]}
        )

    passes(dataset(RANDOM), training=True)
    finds(dataset(lambda image: RANDOM(image) / 255), "value_range")


def case_our_own_dataset_and_transform_are_sound():
    policy = augviz.Policy.preset("flip_crop", size=[32, 32])
    for dataset in (augviz.TorchDataset(folder(None), policy), folder(augviz.Transform(policy))):
        report = augviz.check(DataLoader(dataset, 2, shuffle=True, num_workers=2))
        assert not report.findings, str(report)


def case_a_check_leaves_the_generators_as_they_were():
    def draws(between):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(5)
        between()
        return random.random(), np.random.rand(), torch.rand(()).item()

    loader = DataLoader(folder(RANDOM), shuffle=True, num_workers=2)
    assert draws(lambda: (augviz.check(loader), augviz.show(loader))) == draws(lambda: None)
