"""The core on a CPU: workloads against other libraries, each op against its twin, and scaling."""

import argparse
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from recipes import Recipe
from rounds import CORES, Peers, compare, interleaved, peers_python, rate, ratio
from workloads import (
    BATCH,
    DETECTION,
    DETECTION_SIDE,
    MAIN,
    SIDE,
    STEPS,
    detection_labels,
    labels,
    ops_of,
    photos,
)

import augviz
from augviz.runtime.environment import configure_tensorflow

_SLOW_ROWS = 16
"""For peers that take seconds over a whole batch."""


def ours(steps, batch, backend="numba", **settings):
    policy = augviz.Policy.preset("none", steps=steps, **settings)
    return partial(
        rate, partial(augviz.apply, policy, batch, backend=backend), len(batch["images"])
    )


def keras_layers(name, images):
    """In one graph. RandAugment picks ops once for a batch, and the zoom stands in for a crop."""
    import tensorflow as tf
    from keras import layers

    fill, ops = {"fill_mode": "constant", "fill_value": 128}, ops_of(name)
    geometry = [
        layers.RandomFlip("horizontal"),
        layers.RandomRotation(15 / 360, **fill),
        layers.RandomZoom((-0.4, 0), **fill),
    ]
    chosen = geometry * ("crop" in ops)
    chosen += [layers.RandAugment((0, 255), num_ops=2, factor=0.3)] * ("rand_augment" in ops)
    chosen += [layers.MixUp(4)] * ("mixup" in ops)
    run = tf.function(layers.Pipeline(chosen), autograph=False)
    return partial(rate, partial(run, tf.constant(images, tf.float32)), len(images))


def workloads(peers, options):
    images = photos()
    boxes, classes, masks = labels()
    extra = {"bounding_boxes": {"boxes": boxes, "labels": classes}}
    extra["segmentation_masks"] = masks[..., None]
    for name, steps in STEPS.items():
        batch = {"images": images} | ({} if name in MAIN else extra)
        contenders = {
            "Albumentations": peers.contender("albumentations.workload", name, images=images),
            "augviz": ours(steps, batch),
        }
        compare(name, contenders, options.rounds, options.seconds)


def detection(peers, options):
    images, (boxes, classes) = photos(DETECTION_SIDE, 32), detection_labels(32)
    batch = {"images": images, "bounding_boxes": {"boxes": boxes, "labels": classes}}
    contenders = {
        "Albumentations": peers.contender("albumentations.detection", "", images=images),
        "augviz": ours(DETECTION, batch),
    }
    compare(
        "Mosaic, HSV jitter and a mirror, with boxes", contenders, options.rounds, options.seconds
    )


def others(peers, options):
    images = photos()
    few = images[:_SLOW_ROWS]
    for name in MAIN:
        on_torch = ("torchvision_on_pillow", "torchvision", "kornia")
        contenders = {
            "augviz": ours(STEPS[name], {"images": images}),
            "augviz on TensorFlow": ours(STEPS[name], {"images": images}, "tensorflow"),
            "a plain copy, on one core": partial(rate, images.copy, BATCH),
            **{peer: peers.contender(f"with_torch.{peer}", name, images=few) for peer in on_torch},
            "Keras's layers": keras_layers(name, few),
        }
        compare(name, contenders, 3, options.seconds / 2)


def whole(peers, options):
    """ImageNet's crop and mirror to 224, on decoded photos."""
    steps = [{"op": "resized_crop"}, {"op": "horizontal_flip", "p": 0.5}]
    for (height, width), rows in {(375, 500): BATCH, (3000, 4000): 8}.items():
        images = np.ascontiguousarray(photos(width, rows)[:, :height])
        contenders = {
            "torchvision on Pillow": peers.contender("with_torch.whole_photos", "", images=images),
            "augviz": ours(steps, {"images": images}, size=[SIDE, SIDE]),
            "augviz, turning too": ours(
                [{"op": "rotate"}, *steps], {"images": images}, size=[SIDE, SIDE]
            ),
        }
        compare(f"Whole photos of {height}×{width}", contenders, options.rounds, options.seconds)


def recipes(peers, options):
    print("Recipes drawn at random, against Albumentations. One image is against one process.")
    medians = []
    for seed in range(*options.recipes):
        images = photos((recipe := Recipe.drawn(seed)).source_side, recipe.rows)
        run = partial(augviz.apply, augviz.Policy.from_dict(recipe.policy()), images)
        peer = peers.contender(
            "albumentations.recipe", seed, min(recipe.rows, CORES), images=images
        )
        own, other = interleaved((partial(rate, run, recipe.rows), peer), 3, options.seconds / 2)
        medians.append(np.median(own / other))
        print(f"  {seed:4} {medians[-1]:5.2f}×  {recipe}", flush=True)
    figures = np.percentile(medians, [50, 0, 100])
    print("  The median is {:.2f}×, from {:.2f}× to {:.2f}×.".format(*figures), end=" ")
    print(f"{np.less(medians, 1).sum()} of {len(medians)} are slower.")


def ops(peers, options):
    from augviz.ops import OPS, Kind
    from augviz.policy.examples import usual

    images = photos()
    print(f"Milliseconds a batch of {BATCH}: augviz, its twin, and how many times as long")
    for name, op in OPS.items():
        is_alone = op.kind not in (Kind.CHOICE, Kind.PASTE) and not op.is_paired
        if is_alone and re.search(options.op, name):
            step = usual(op) | ({"turns": 1} if name == "rotate90" else {})
            pair = (
                ours([step], {"images": images}),
                peers.contender("twins.twin", name, images=images),
            )
            own, twin = 1000 * BATCH / interleaved(pair, 5, options.seconds / 8)
            print(f"  {name:18}{np.median(own):6.2f}{np.median(twin):6.2f}  {ratio(own, twin)}")


def scaling(peers, options):
    print("`full`: nanoseconds a pixel, and against Albumentations")
    for side, sizes in {32: (1, 8, 64, 512), SIDE: (1, 8, 64, 512), 1024: (1, 8, 64)}.items():
        for rows in sizes:
            images = photos(side, rows)
            peer = peers.contender(
                "albumentations.workload", "full", min(rows, CORES), images=images
            )
            own, other = interleaved(
                (ours(STEPS["full"], {"images": images}), peer), 3, options.seconds / 4
            )
            cost = 1e9 / side**2 / np.median(own)
            print(f"  {rows:3} of {side:4} px{cost:8.1f}  {ratio(own, other)}", flush=True)


def memory(*_):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        peak, first, later = fresh.submit(_script).result()
    print(f"A script that runs `full` on a batch peaks at {peak / 1e6:.0f} MB.")
    print(f"The first batch at a new size takes {ratio(first, later)} as long as later ones.")


def _script():
    def seconds(images):
        started = time.perf_counter()
        augviz.apply(policy, images)
        return time.perf_counter() - started

    policy = augviz.Policy.preset("none", steps=STEPS["full"], size=[SIDE, SIDE])
    for _ in range(20):
        seconds(photos(SIDE + 1))
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    sizes = (photos(side) for side in range(230, 250))
    return peak, *np.array([(seconds(images), seconds(images)) for images in sizes]).T


if __name__ == "__main__":
    sections = {
        each.__name__: each
        for each in (workloads, detection, others, whole, recipes, ops, scaling, memory)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}. Default: all")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.6)
    parser.add_argument("--op", default="", help="Only the ops whose name has this pattern")
    parser.add_argument("--recipes", type=int, nargs=2, default=[0, 60], help="Seeds: from, to")
    given = parser.parse_args()
    configure_tensorflow()
    with Peers(peers_python()) as workers:
        for section in given.sections or sections:
            sections[section](workers, given)
