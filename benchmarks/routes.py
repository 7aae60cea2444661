"""The routes into training beside bare `apply`, and beside Keras's own RandAugment layer."""

import argparse
import time
from functools import partial

import numpy as np
from rounds import compare, rate
from workloads import BATCH, SIDE, STEPS, photos

import augviz
from augviz.runtime.environment import configure_tensorflow

EPOCH = 32 * BATCH


def pass_rate(batches, _seconds):
    """Over one whole epoch, from making the iterator to its end, so that no prefetch is free."""
    started = time.perf_counter()
    return sum(len(batch) for batch in batches) / (time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    configure_tensorflow()
    import keras
    import tensorflow as tf

    batch = tf.constant(photos())
    examples = tf.data.Dataset.from_tensor_slices(batch).repeat(EPOCH // BATCH)
    large = tf.constant(photos(500)[0])
    sides = np.random.default_rng(0).integers(300, 501, (EPOCH, 2))
    mixed = tf.data.Dataset.from_tensor_slices(sides).map(lambda own: large[: own[0], : own[1]])

    tuned = tf.data.Options()
    tuned.autotune.enabled = True

    def routes(name):
        policy = augviz.Policy.preset("none", steps=STEPS[name], size=[SIDE, SIDE])
        layer, rows = augviz.AugmentLayer(policy), tf.eye(BATCH)  # a mix needs labels
        jitted = tf.function(
            lambda images: layer({"images": images, "labels": rows}, training=True)["images"],
            jit_compile=True,
        )
        return {
            "apply": partial(rate, partial(augviz.apply, policy, photos()), BATCH),
            "augment_dataset, 20,480 a pass": partial(
                pass_rate, augviz.augment_dataset(examples.repeat(10), policy)
            ),
            "the same, with autotuning": partial(
                pass_rate, augviz.augment_dataset(examples.repeat(10).with_options(tuned), policy)
            ),
            "augment_dataset": partial(pass_rate, augviz.augment_dataset(examples, policy)),
            "the same, sides of 300 to 500": partial(
                pass_rate, augviz.augment_dataset(mixed, policy)
            ),
            "AugmentLayer under jit_compile": partial(rate, partial(jitted, batch), BATCH),
        }

    for name in ("affine_mixup", "randaugment", "full"):
        compare(name, routes(name), options.rounds, options.seconds)
    theirs = keras.layers.RandAugment(value_range=(0, 255), num_ops=2, factor=0.3)
    few = examples.take(2 * BATCH).batch(BATCH).map(theirs, num_parallel_calls=tf.data.AUTOTUNE)
    ours = routes("randaugment")["augment_dataset"]
    compare(
        "Through tf.data",
        {"keras.layers.RandAugment": partial(pass_rate, few), "augment_dataset": ours},
        options.rounds,
        options.seconds,
    )


if __name__ == "__main__":
    main()
