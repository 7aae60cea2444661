"""`TorchDataset` in a DataLoader."""

import pickle
import sys

import numpy as np
from helpers import ROOT, distance, on_photos, run_python, step

import augviz

PROGRAM = """
    import pickle, sys
    sys.path += pickle.load(open("paths.pickle", "rb"))
    import augviz, numpy as np, torch
    from PIL import Image
    from torch.utils.data import DataLoader
    from torchvision.tv_tensors import Mask

    @augviz.op
    def halve(image):
        return image / 2

    data, policy = augviz.open_dataset("."), augviz.Policy.load("policy.json")
    train, found = augviz.TorchDataset(data, policy, seed=5), {}
    loader = DataLoader(train, 3, num_workers=1, persistent_workers=True)
    found["epochs"] = [batch for _ in range(2) for batch in loader]
    train.set_epoch(9)
    found["epochs"] += [*loader]

    pairs = [(Image.new("RGB", (30 + n, 20), (200,) * 3), n) for n in range(4)]
    halving = augviz.Policy.preset("none", source_size=[8, 9], steps=[{"op": "halve"}])
    found["one"] = augviz.TorchDataset(pairs, halving)[1]
    # TensorFlow is running in this process by now, which a fork would not survive.
    found["pairs"] = [*DataLoader(augviz.TorchDataset(pairs, halving), 2, num_workers=2)]

    deep = [Image.fromarray(np.linspace(0, 65535, 864).astype("uint16").reshape(24, 36))]
    turning = augviz.Policy.preset("none", steps=[{"op": "rotate", "degrees": [-9, 9]}])
    (found["twice"],) = DataLoader(augviz.TorchDataset(deep, turning), 2, sampler=[0, 0])

    box = torch.tensor([0.0, 1, 9, 5])
    scenes = [
        {
            "images": torch.zeros(3, 24, 36, dtype=torch.uint8),
            "mask": Mask(torch.arange(36).expand(1, 24, 36)),
            "bounding_boxes": {"boxes": box.expand(n, 4), "labels": [7] * n},
        }
        for n in range(3)
    ]
    mirror = augviz.Policy.preset("none", steps=[{"op": "horizontal_flip"}])
    (found["scenes"],) = DataLoader(augviz.TorchDataset(scenes, mirror), 3)
    pickle.dump(torch.utils._pytree.tree_map(np.asarray, found), open("found.pickle", "wb"))
"""


def test_a_loader_with_workers_gives_the_pixels_of_apply(peers, mixed_sizes, tmp_path):
    chosen = on_photos(step("resized_crop"), step("mixup"), num_classes=2)
    data = augviz.open_dataset(tmp_path)
    chosen.save(tmp_path / "policy.json")
    (tmp_path / "paths.pickle").write_bytes(pickle.dumps([str(ROOT), *sys.path]))
    run_python(PROGRAM, tmp_path, peers)
    found = pickle.loads((tmp_path / "found.pickle").read_bytes())

    batch = {key: [each[key] for each in data] for key in data[0]}
    for epoch, fed in zip((0, 1, 9), found["epochs"], strict=True):
        expected = augviz.apply(chosen, batch, seed=5, epoch=epoch)
        assert distance(fed["images"].transpose(0, 2, 3, 1), expected["images"]) == 0
        assert distance(fed["labels"], expected["labels"]) == 0
    assert distance(found["one"][0], np.full((3, 8, 9), 100)) == 0 and found["one"][1] == 1
    assert [labels.tolist() for _, labels in found["pairs"]] == [[0, 1], [2, 3]]
    assert distance(*found["twice"]) > 0 and abs(found["twice"].mean() - 128) < 5
    scenes = found["scenes"]
    assert scenes["bounding_boxes"]["labels"].tolist() == [[-1, -1], [7, -1], [7, 7]]
    assert scenes["bounding_boxes"]["boxes"][2, 1].tolist() == [27, 1, 36, 5]
    assert scenes["mask"][0, 0].tolist() == [*range(35, -1, -1)]
