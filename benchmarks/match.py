"""How well `augviz match` finds planted shifts, how long it takes, and what its policy wins back.

Give it a labelled dataset, or nothing for the sample of Fashion-MNIST. All shifts are planted with
Pillow and NumPy, on photos that are not among the training photos.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from ranking import fine_tuned

from augviz import Policy
from augviz.data.sources.opening import open_path
from augviz.policy.presets import PRESETS
from augviz.tuning.match.match import Match
from augviz.tuning.splits import splits

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from planted import is_recovered, planted, save, scenes

PLANTED = [
    *({"brightness": factor} for factor in (0.45, 0.7, 1.5)),
    *({"contrast": factor} for factor in (0.5, 1.5)),
    *({"saturation": factor} for factor in (0.35, 1.9)),
    *({"white_balance": gain} for gain in (0.8, 1.25)),
    *({"sharpness": sigma} for sigma in (1, 2.5)),
    *({"noise": sigma} for sigma in (8, 25)),
    *({"compression": quality} for quality in (12, 35)),
    {"brightness": 0.5, "sharpness": 1.3},
    {"brightness": 0.6, "noise": 14},
    {"contrast": 0.55, "compression": 25},
    {"saturation": 0.4, "white_balance": 1.2, "sharpness": 1.6},
    {"brightness": 0.65, "contrast": 0.6, "sharpness": 1.1, "noise": 9},
]
CAMERAS = {
    "Dark": {"brightness": 0.3},
    "Soft": {"sharpness": 1},
    "Noisy": {"noise": 18},
    "Compressed": {"compression": 15},
    "Dark, soft and noisy": {"brightness": 0.55, "sharpness": 0.8, "noise": 7},
}
FLIP_CROP, TRIVIAL = (PRESETS[name]["steps"] for name in ("flip_crop", "trivial_augment"))
USUAL = {"None": [], "Flip and crop": FLIP_CROP, "TrivialAugment": FLIP_CROP + TRIVIAL}


def matched(training, target):
    with tempfile.TemporaryDirectory() as folder:
        files = save(Path(folder), target, suffix=".png")
        return Match.of(Policy.preset("none"), training, open_path(files))


def recovery(parts, folder, given):
    sets = {"the dataset": (parts.train.images, parts.test.images)}
    sets["crops of 224 pixels from the samples"] = scenes(1000, 224), scenes(600, 224, seed=1)
    for title, (images, others) in sets.items():
        training, rng = open_path(save(folder / title, images)), np.random.default_rng(0)
        named = recovered = false_alarms = 0
        for strengths in PLANTED:
            target = planted(rng.permutation(others)[:100], **strengths)
            shifts = matched(training, target).shifts
            is_named, is_close = is_recovered(strengths, shifts)
            named, recovered = named + is_named, recovered + is_close
            if not is_close:
                print(f"  {strengths} gave {[(s.op, s.strength) for s in shifts]}")
        for count in (5, 12, 40, 100) * 3:
            false_alarms += bool(matched(training, rng.permutation(others)[:count]).shifts)
        print(
            f"On {title}: of {len(PLANTED)} shifts, {named} are named exactly, and {recovered} are "
            f"also within a fifth. Of 12 unshifted targets, {false_alarms} are said to differ.",
            flush=True,
        )


def speed(_, folder, given):
    strengths = {"brightness": 0.6, "sharpness": 2, "noise": 15}
    training = save(folder / "training", scenes(1000, 480), suffix=".jpg", quality=92)
    target = planted(scenes(100, 480, seed=1), **strengths)
    command = [sys.executable, "-m", "augviz", "match", training, "--json", "--target"]
    command += [save(folder / "target", target, suffix=".jpg", quality=92)]
    for name, options in {"their own 480": [], "224": ["--policy", "inception"]}.items():
        started = time.perf_counter()
        found = json.loads(
            subprocess.run(command + options, capture_output=True, check=True).stdout
        )
        print(f"At {name} pixels: {time.perf_counter() - started:.1f} s. {found['conclusion']}")


def accuracy(parts, folder, given):
    training = open_path(save(folder / "clean", parts.train.images))
    tests = [parts.test.images, *(planted(parts.test.images, **own) for own in CAMERAS.values())]
    settings = {"num_classes": len(parts.class_names), **parts.fill_settings}

    def trained(policy, tests):
        found = fine_tuned(policy, parts.train, tests, parts.test.labels, given.epochs, given.side)
        return 100 * np.array(found)

    usual = {
        name: trained(Policy.preset("none", steps=steps, **settings), tests)
        for name, steps in USUAL.items()
    }
    print("Clean:", ", ".join(f"{name} {own[0]:.1f}" for name, own in usual.items()), flush=True)
    gains = []
    for number, (camera, strengths) in enumerate(CAMERAS.items(), start=1):
        match = matched(training, planted(parts.validation.images[:50], **strengths))
        policy = Policy.from_dict(
            match.findings(Policy.preset("flip_crop", **settings), {})["policy"]
        )
        clean, shifted = trained(policy, [tests[0], tests[number]])
        (plain, *_), before = usual["None"], usual["None"][number]
        gains.append([plain - before, usual["TrivialAugment"][number] - before, shifted - before])
        others = ", ".join(f"{name} {own[number]:.1f}" for name, own in usual.items())
        print(f"{camera}: {others}, matched {shifted:.1f} (clean {clean:.1f})", flush=True)
    lost, trivial, ours = np.sum(gains, axis=0)
    print(
        f"Of the loss, TrivialAugment wins back {trivial / lost:.0%} and matching {ours / lost:.0%}"
    )


if __name__ == "__main__":
    sections = {each.__name__: each for each in (recovery, speed, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--images", type=int, default=1000, help="To train on, and to test on")
    parser.add_argument("--epochs", type=int, default=6, help="Of a fine-tuning")
    parser.add_argument("--side", type=int, default=64, help="That the network sees")
    given = parser.parse_args()
    partition = splits.for_training(splits.labelled(open_path(given.data)))
    few = {name: photos[: given.images] for name, photos in partition.parts.items()}
    parts = partition._replace(parts=few).load(partition.training_size())
    for name in given.sections:
        with tempfile.TemporaryDirectory() as folder:
            sections[name](parts, Path(folder), given)
