"""How well the judge ranks ten policies, against fine-tuning the whole network under each.

Give it a labelled dataset, or nothing for the sample of Fashion-MNIST. The judge is scored on the
validation split, as in a search, and the fine-tuned network on the test split.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

from augviz import Policy, apply
from augviz.data.sources.opening import open_path
from augviz.policy.presets import PRESETS
from augviz.sizes import Size
from augviz.tuning.models.backbones import hub
from augviz.tuning.models.backbones.backbone import WEIGHTS, Backbone
from augviz.tuning.models.trainers import HEAD_EPOCHS, HeadTrainer
from augviz.tuning.splits import splits

HERE = Path(__file__).parent
POLICIES = {
    **{name: PRESETS[name]["steps"] for name in ("none", "flip_crop", "trivial_augment")},
    "randaugment, 3 at 10": [{"op": "rand_augment", "num_layers": 3, "magnitude": 10}],
    "mixup": [{"op": "mixup", "alpha": 0.4}],
    "vertical flip": [{"op": "vertical_flip", "p": 0.5}],
    "any rotation": [{"op": "rotate", "degrees": [-180, 180]}],
    "tight crop": [{"op": "crop", "side": [0.2, 0.6]}],
    "strong blur": [{"op": "blur", "sigma": [1, 4]}],
    "any hue, negatives": [{"op": "hue", "shift": [-0.5, 0.5]}, {"op": "invert", "p": 0.5}],
}


def fine_tuned(policy, train, tests, truth, epochs, side):
    """The accuracy on each set of test images of a ResNet-18 that is trained under the policy."""
    (images, labels, ids, _), orders = train, np.random.default_rng(0)
    rows = (orders.permutation(len(ids)) for _ in range(epochs))
    given = ({"images": images[own], "labels": labels[own], "ids": ids[own]} for own in rows)
    views = [apply(policy, each, seed=0, epoch=epoch) for epoch, each in enumerate(given)]
    joined = {key: np.concatenate([view[key] for view in views]) for key in ("images", "labels")}
    python, weights = HERE.parent / ".venv-peers/bin/python", hub.fetch(hub.USUAL, print) / WEIGHTS
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **joined, tests=tests, truth=truth)
        command = [python, "-P", HERE / "peers/fine_tune.py", weights, file.name, str(side)]
        return list(map(float, subprocess.check_output(command).split()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--side", type=int, default=64)
    parser.add_argument("--images", type=int, default=512, help="To train on")
    parser.add_argument("--epochs", type=int, default=10, help="Of a fine-tuning")
    given = parser.parse_args()
    partition = splits.for_training(splits.labelled(open_path(given.data)))
    parts = partition.load(Size(given.side, given.side))
    parts = parts._replace(train=splits.Split(*(each[: given.images] for each in parts.train[:3])))
    folder = hub.fetch(hub.USUAL, print)
    judge, rows = HeadTrainer(parts, Backbone(hub.USUAL, folder), HEAD_EPOCHS), []
    for name, steps in POLICIES.items():
        settings = {"num_classes": len(parts.class_names), **parts.fill_settings}
        policy = Policy.from_dict({"version": 2, "steps": steps, **settings})
        list(judge.train(policy, 0))
        judged = np.mean(judge.predict(parts.validation.images) == parts.validation.labels)
        tests, truth = [parts.test.images], parts.test.labels
        (tuned,) = fine_tuned(policy, parts.train, tests, truth, given.epochs, given.side)
        rows.append((judged, tuned))
        print(f"{name:<22} judge {rows[-1][0]:.1%}, fine-tuned {rows[-1][1]:.1%}", flush=True)
    judged, tuned = np.transpose(rows)
    print(f"Spearman's rank correlation: {stats.spearmanr(judged, tuned).statistic:.2f}")
    print(f"The judge's choice is {100 * (tuned.max() - tuned[judged.argmax()]):.1f} points behind")
