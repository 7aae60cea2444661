"""What `TorchDataset` does unasked about epochs, splits and kinds of image."""

import os
import pickle
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from pytest import raises
from scenes import MIX, NONE, PHOTOS, TURN, is_unchanged, pictures, policy, saved
from torch.utils.data import ConcatDataset, DataLoader, DistributedSampler, Subset, random_split
from torchvision.datasets import ImageFolder
from torchvision.tv_tensors import BoundingBoxes

import augviz
from augviz import DataError, TorchDataset
from augviz.training.pytorch.epochs import EpochCounter


def on_rank(number, world_size):
    return patch.dict(os.environ, RANK=str(number), WORLD_SIZE=str(world_size))


def with_splits(**options):
    """Numbers 0 to 3 are of test, 4 to 13 of train and 14 to 17 of val."""
    counts = {"test": 2, "train": 5, "valid": 2}
    saved([f"{s}/{c}/{n}.png" for s, count in counts.items() for c in "ab" for n in range(count)])
    return augviz.open_dataset(".", **options)


def numbers_in(dataset, whole):
    ids = [int(each["ids"]) for each in whole]
    return sorted(ids.index(id) for batch in DataLoader(dataset, 20) for id in batch["ids"])


class InParallel(torch.utils.data.Dataset):
    def __init__(self):
        self.epochs = EpochCounter(np.arange(1))

    def __getitems__(self, indices):
        return self.epochs.visit(indices)


def case_ranks_that_start_after_the_dataset_never_repeat_an_epoch():
    ranks, seen = [TorchDataset(PHOTOS[:8], TURN, seed=1) for _ in range(8)], []
    for rank in np.random.default_rng(0).integers(8, size=20):
        with on_rank(rank, 8):
            seen += ranks[rank].__getitems__([3])
    assert len(pictures(seen)) == 20


def case_a_spawned_worker_is_told_the_rank_of_its_process_group():
    epochs = EpochCounter(np.arange(1))
    group = {"is_initialized": lambda: True, "get_rank": lambda: 2, "get_world_size": lambda: 4}
    with patch.multiple(torch.distributed, **group):
        assert epochs.visit([0]) == [2]
        copy = pickle.loads(pickle.dumps(epochs))
    assert copy.visit([0, 0]) == [6, 10]


def case_repeats_in_a_named_epoch_differ_and_the_first_has_the_draws_of_apply():
    data = TorchDataset(PHOTOS, TURN, seed=1)
    runs = []
    for epoch in (3, 4, 3):
        data.set_epoch(epoch)
        runs.append([*torch.cat([*DataLoader(data, 2, sampler=[5] * 4)]), data[5]])
    assert len(pictures(runs[0] + runs[1])) == 10
    assert torch.equal(torch.stack(runs[0]), torch.stack(runs[2]))
    assert is_unchanged(runs[0][0], augviz.apply(TURN, PHOTOS[5:6], seed=1, epoch=3, ids=[5])[0])
    with raises(DataError, match="'epoch' must be a whole number"):
        data.set_epoch(1.5)


def case_workers_that_fetch_one_sample_at_once_never_share_draws():
    data = pickle.loads(pickle.dumps(InParallel()))
    data.epochs.start(7)
    loader = DataLoader(data, 50, sampler=[0] * 1000, num_workers=2)
    epochs = torch.cat([*loader, *loader]).tolist()
    assert len(set(epochs)) == 2000 and 7 in epochs


def case_ranks_differ_in_a_named_epoch_and_a_distributed_sampler_keeps_its_draws():
    repeated, dealt = [], []
    for rank in range(4):
        epochs, sampler = EpochCounter(np.arange(10)), DistributedSampler(range(10), 4, rank)
        with on_rank(rank, 4):
            epochs.start(6)
            repeated += epochs.visit([2, 2])
            epochs.start(6)
            sampler.set_epoch(6)
            dealt += epochs.visit(list(sampler))
    assert len(set(repeated)) == 8 and 6 in repeated
    assert dealt.count(6) == 10  # the other two are the sampler's padding


def case_a_sample_that_a_dataset_holds_twice_gets_two_draws():
    data = with_splits(split="train")
    for twice in (Subset(data, [0] * 11), ConcatDataset([data, data])):
        samples = TorchDataset(twice, TURN).__getitems__([0, 10])
        assert len(pictures(each["images"] for each in samples)) == 2


def case_a_held_out_split_is_augmented_only_on_request():
    whole = with_splits()
    named = [augviz.open_dataset(".", split=name) for name in ("val", "Validation", "test")]
    for data in (*named, Subset(named[0], [1]), Subset(whole, [0, 1]), ConcatDataset(named)):
        assert is_unchanged(TorchDataset(data, TURN)[0]["images"], data[0]["images"])
        asked = TorchDataset(data, TURN, seed=1, training=True)
        assert not is_unchanged(asked[0]["images"], data[0]["images"])


def case_a_subset_leaves_the_held_out_splits_out():
    whole = with_splits()
    nested = Subset(Subset(whole, torch.arange(18).flip(0)), [0, 5, 6, -1])
    assert numbers_in(TorchDataset(nested, NONE), whole) == [11, 12]
    assert numbers_in(TorchDataset(nested, NONE, training=False), whole) == [11, 12, 17]
    assert TorchDataset(nested, MIX)[0]["labels"].shape == (2,)
    parts = random_split(whole, [0.5, 0.5], torch.Generator().manual_seed(0))
    found = [n for part in parts for n in numbers_in(TorchDataset(part, NONE), whole)]
    assert sorted(found) == [*range(4, 14)]
    assert len(TorchDataset(ConcatDataset([whole, nested]), NONE)) == 12
    assert len(TorchDataset(Subset(augviz.open_dataset(".", split="all"), [0, 5]), NONE)) == 2
    with raises(IndexError, match=r"has 10\. Its `indices`"):
        TorchDataset(whole, NONE).__getitems__([17])


def case_split_takes_the_own_validation_split_unless_a_share_is_given():
    whole = with_splits()
    train, val = TorchDataset(whole, TURN).split()
    assert (train.indices, val.indices) == ([*range(4, 14)], [*range(14, 18)])
    assert is_unchanged(val[0]["images"], whole[14]["images"])
    assert [len(part) for part in train.split()] == [8, 2]
    train, val = TorchDataset(whole, TURN).split(validation=0.4)
    assert sorted(numbers_in(train, whole) + numbers_in(val, whole)) == [*range(4, 14)]
    assert [whole.labels[index] for index in val.indices] == [0, 0, 1, 1]


def case_the_parts_of_an_opened_dataset_are_those_of_its_torch_dataset():
    whole = with_splits()
    ours, theirs = whole.split(validation=0.4), TorchDataset(whole, TURN).split(validation=0.4)
    for part, same, is_training in zip(ours, theirs, (True, False), strict=True):
        wrapped = TorchDataset(part, TURN, seed=1)
        assert numbers_in(wrapped, whole) == same.indices
        assert is_unchanged(wrapped[0]["images"], part[0]["images"]) != is_training


def case_split_is_the_same_in_every_run_and_no_mix_crosses_it():
    pairs = list(zip(PHOTOS, torch.eye(20), strict=True))
    train, val = TorchDataset(pairs, MIX).split(validation=0.2)
    with on_rank(1, 2):
        assert (
            TorchDataset(pairs, MIX, seed=9).split()[1].indices == val.indices == [10, 11, 16, 18]
        )
    for index, (image, label) in zip(val.indices, val, strict=True):
        assert is_unchanged(image, PHOTOS[index]) and label[index] == 1
    labels = torch.stack([label for _, label in [*train, *train.__getitems__(range(16))]])
    assert labels[:, val.indices].sum() == 0 and labels.max(1).values.min() < 1


def case_random_split_is_refused_where_it_would_augment_validation():
    with raises(DataError, match=r"split\(validation=0.2\)"):
        random_split(TorchDataset(PHOTOS, TURN), [0.8, 0.2])
    assert len(random_split(TorchDataset(PHOTOS, TURN, training=False), [0.8, 0.2])[1]) == 4


def case_deep_images_share_one_scale():
    def whites(images, **options):
        found = [each.max() for each in TorchDataset(images, NONE, **options)]
        assert {each.dtype for each in found} == {torch.float32}
        return [round(float(each), 2) for each in found]

    ramps = [np.linspace(0, top, 192).reshape(12, 16) for top in (1000, 4000)]
    arrays = [ramp.astype(np.uint16) for ramp in ramps]
    for images in (arrays, [*map(Image.fromarray, arrays)]):
        assert whites(images) == [3.89, 15.56]
        assert whites(images, value_range=(0, 4000)) == [63.75, 255]
    assert whites([images[0], Image.new("RGB", (16, 12), "white")]) == [3.89, 255]
    floats = [Image.fromarray(ramp.astype(np.float32) / 2000) for ramp in ramps]
    with raises(DataError, match=r"Sample 1: Its values run from 0 to 2.*value_range"):
        whites(floats)
    assert whites(floats, value_range=(0, 2)) == [63.75, 255]
    with raises(DataError, match="give 'value_range' to open_dataset"):
        TorchDataset(with_splits(), NONE, value_range=(0, 4095))


def case_other_modes_are_read_as_open_dataset_reads_them_in_any_batch():
    photo = Image.fromarray(PHOTOS[0])
    images = [photo.convert(mode) for mode in ("L", "P", "RGB", "RGBA")]
    images[3].putalpha(images[0])
    for number, image in enumerate(images):
        image.save(f"{number}.png")
    for alone, opened in zip(TorchDataset(images, NONE), augviz.open_dataset("."), strict=True):
        assert is_unchanged(alone, opened["images"])
    grey, as_rgb = np.asarray(images[0])[..., None], np.asarray(images[0].convert("RGB"))
    assert is_unchanged(TorchDataset(Subset(images, [0]), NONE)[0], as_rgb)
    assert is_unchanged(TorchDataset([images[0]] * 999 + [photo], NONE)[0], as_rgb)
    assert is_unchanged(TorchDataset([images[0]] * 3, NONE)[0], grey)


def case_a_colour_image_that_the_survey_missed_is_refused_by_name():
    images = [Image.new("L", (16, 12), 9)] * 2
    data = TorchDataset(images, NONE)
    assert is_unchanged(data[0], np.full((12, 16, 1), 9))
    images[:] = Image.new("RGBA", (16, 12), "grey"), Image.new("RGB", (16, 12), "red")
    assert is_unchanged(data[0], np.full((12, 16, 1), 128))
    with raises(DataError, match="Sample 1: It is in colour"):
        data[1]


def scene(boxes):
    return {"images": PHOTOS[0], "bounding_boxes": {"boxes": boxes, "labels": [1]}}


def case_boxes_are_read_in_their_own_format():
    formats = {"XYXY": [2, 4, 8, 6], "XYWH": [2, 4, 6, 2], "CXCYWH": [5, 5, 6, 2]}
    scenes = [
        scene(BoundingBoxes([box], format=name, canvas_size=(12, 16)))
        for name, box in formats.items()
    ]
    (batch,) = DataLoader(TorchDataset(scenes, NONE), 3)
    assert batch["bounding_boxes"]["boxes"].tolist() == [[[2, 4, 8, 6]]] * 3
    turned = BoundingBoxes([[2.0, 4, 6, 2, 30]], format="XYWHR", canvas_size=(12, 16))
    with raises(DataError, match=r"Sample 0: .*rotated"):
        TorchDataset([scene(turned)], NONE)[0]
    with raises(DataError, match="Sample 0: Datasets differ in what the four numbers"):
        TorchDataset([(PHOTOS[0], [{"bbox": [2, 4, 6, 2]}])], TURN)[0]


def case_boxes_may_be_plain_lists():
    empty = {"images": PHOTOS[0], "bounding_boxes": {"boxes": [], "labels": []}}
    doubling = augviz.Policy.preset("none", source_size=[24, 32])
    (batch,) = DataLoader(TorchDataset([empty, scene([[2, 4, 8, 6]])], doubling), 2)
    assert batch["bounding_boxes"]["labels"].tolist() == [[-1], [1]]
    assert batch["bounding_boxes"]["boxes"][1].tolist() == [[4, 8, 16, 12]]


def case_a_faulty_sample_is_named():
    scenes = [scene(np.float32([[2, 4, 1 if n == 3 else 8, 6]])) for n in range(5)]
    for chosen in (NONE, policy(source_size=[12, 16])):
        with raises(DataError, match=r"^Sample 3: (?!Sample)"):
            TorchDataset(scenes, chosen).__getitems__([4, 3, 0])
    saved([f"a/{n}.png" for n in range(3)])
    folder = ImageFolder(".", loader=lambda path: PHOTOS[0][..., : 1 if "1" in path else 3])
    with raises(DataError, match=r"Sample 1 \(.*1\.png\) has an image with 1 channel of uint8"):
        TorchDataset(folder, NONE).__getitems__([1, 2, 0])


def case_a_damaged_file_does_not_make_another_count_twice_in_evaluation():
    data = with_splits(split="val")
    Path("valid/a/0.png").write_bytes(b"damaged")
    with warnings.catch_warnings(action="ignore"):
        assert len(TorchDataset(data, NONE).__getitems__(range(4))) == 3
        assert len(TorchDataset(data, NONE, training=True).__getitems__(range(4))) == 4
        with raises(DataError, match=r"valid/a/0\.png\. In evaluation no other"):
            list(DataLoader(TorchDataset(data, NONE)))


def case_all_masks_of_a_dataset_get_one_fill_and_suit_cross_entropy():
    def masks(*factors, dtype=np.uint8):
        mask = np.pad(np.ones((4, 8)), 4)
        pairs = [(PHOTOS[0], (mask * each).astype(dtype)) for each in factors]
        data = TorchDataset(pairs, policy(size=[16, 16]), task="segmentation")
        (_, batch), *_ = DataLoader(data, 9)
        assert batch.dtype == torch.int64
        return [each.unique().tolist() for each in batch]

    assert masks(1, 2, 0) == [[0, 1, 255], [0, 2, 255], [0, 255]]
    assert masks(255, 0) == masks(1, 0) == masks(1, 0, dtype=np.float32) == [[0, 1], [0]]


def case_losses_in_different_workers_add_up():
    data = TorchDataset(with_splits(split="val"), NONE)
    for number in range(2):
        Path(f"valid/a/{number}.png").write_bytes(b"damaged")
    with warnings.catch_warnings(action="ignore"):
        if not (child := os.fork()):
            try:
                data._readable_from(1)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        with raises(DataError, match=r"2 of the 2 of the class a\. The last was valid/a/0"):
            data[0]


def case_apply_keeps_every_type_of_float():
    for dtype in (torch.bfloat16, torch.float16, torch.float64):
        images = torch.tensor(PHOTOS / 255).to(dtype)
        mirrored = augviz.apply(policy("horizontal_flip"), images)
        assert mirrored.dtype == dtype and torch.allclose(mirrored, images.flip(2))
