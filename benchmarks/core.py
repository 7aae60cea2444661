"""The core on a CPU: workloads against other libraries, each op against its twin, and scaling."""

import argparse
import multiprocessing
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import psutil
from rounds import CORES, Peers, compare, interleaved, peers_python, rate, ratio
from workloads import (
    BATCH,
    DETECTION,
    DETECTION_SIDE,
    FILES,
    MAIN,
    SIDE,
    STEPS,
    detection_labels,
    jpegs,
    labels,
    ops_of,
    photos,
)

import augviz
from augviz.environment import configure_tensorflow

_SLOW_ROWS = 16
"""For peers that take seconds over a whole batch."""


def ours(steps, batch, as_tensor=True, **settings):
    import tensorflow as tf

    policy, rows = augviz.Policy.preset("none", steps=steps, **settings), len(batch["images"])
    given = tf.nest.map_structure(tf.constant, batch) if as_tensor else batch
    return partial(rate, partial(augviz.apply, policy, given), rows)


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
            "augviz, from a NumPy array": ours(steps, batch, as_tensor=False),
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


def files(peers, options):
    """ImageNet's recipe, from JPEG files through `augment_dataset`."""
    steps = [{"op": "resized_crop"}, {"op": "horizontal_flip", "p": 0.5}, *STEPS["randaugment"]]
    policy = augviz.Policy.preset("none", steps=steps, size=[SIDE, SIDE])
    for title, (sizes, count, rows) in FILES.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = jpegs(folder, sizes, count)
            feed = augviz.augment_dataset(augviz.open_dataset(folder), policy, batch_size=rows)
            peer = peers.contender("albumentations.from_files", "", images=paths[: count // CORES])
            # Whole passes, so that nothing is prefetched while the peer is timed.
            own = partial(rate, lambda feed=feed: sum(1 for _ in feed), count)
            compare(title, {"OpenCV and Albumentations": peer, "augviz": own}, 5, options.seconds)


def ops(peers, options):
    from augviz.ops import OPS, Kind
    from augviz.policy.exemplars import usual

    images = photos()
    print(f"Milliseconds a batch of {BATCH}: augviz, its twin, and how many times as long")
    for name, op in OPS.items():
        if (
            op.kind not in (Kind.CHOICE, Kind.PASTE)
            and not op.is_paired
            and re.search(options.op, name)
        ):
            step = usual(op) | ({"turns": 1} if name == "rotate90" else {})
            pair = (
                ours([step], {"images": images}),
                peers.contender("twins.twin", name, images=images),
            )
            own, twin = 1000 * BATCH / interleaved(pair, 5, options.seconds / 8)
            print(f"  {name:18}{np.median(own):6.1f}{np.median(twin):6.1f}  {ratio(own, twin)}")


def scaling(peers, options):
    print("`full`: nanoseconds a pixel, and against Albumentations")
    for side, sizes in {32: (1, 8, 64, 512), SIDE: (1, 8, 64, 512), 1024: (1, 8, 64)}.items():
        for rows in sizes:
            images = photos(side, rows)
            peer = peers.contender("albumentations.workload", "full", images=images)
            own, other = interleaved(
                (ours(STEPS["full"], {"images": images}), peer), 3, options.seconds / 4
            )
            cost = 1e9 / side**2 / np.median(own)
            print(f"  {rows:3} of {side:4} px{cost:8.1f}  {ratio(own, other)}", flush=True)


def memory(*_):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        print(
            f"More memory for `full` on 512 images: {fresh.submit(_peak).result():.1f}× the batch"
        )


def _peak():
    import tensorflow as tf

    policy, images = (
        augviz.Policy.preset("none", steps=STEPS["full"]),
        tf.constant(photos(rows=512)),
    )
    augviz.apply(policy, images[:2])
    used = psutil.Process().memory_info
    readings, call = [used().rss], threading.Thread(target=augviz.apply, args=(policy, images))
    call.start()
    while call.is_alive():
        readings.append(used().rss)
        time.sleep(0.001)
    return (max(readings) - readings[0]) / images.shape.num_elements()


if __name__ == "__main__":
    sections = {
        each.__name__: each
        for each in (workloads, detection, others, whole, files, ops, scaling, memory)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}. Default: all")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.6)
    parser.add_argument("--op", default="", help="Only the ops whose name has this pattern")
    given = parser.parse_args()
    configure_tensorflow()
    with Peers(peers_python()) as workers:
        for section in given.sections or sections:
            sections[section](workers, given)
