"""Keras's layers."""

import numpy as np
from imports import holds, is_equal
from keras import Sequential, layers


def random_layers(seed):
    rng = np.random.default_rng(seed)
    share = float(rng.uniform(0.05, 0.3))
    every = [
        layers.RandomFlip(str(rng.choice(["horizontal", "vertical"]))),
        layers.RandomRotation(share / 3, fill_mode="nearest"),
        layers.RandomBrightness(share),
        layers.RandomGrayscale(0.5),
        layers.CenterCrop(40, 48),
    ]
    return Sequential([every[place] for place in rng.permutation(len(every))[:3]])


def case_random_pipelines():
    assert sum(holds(random_layers(seed)).count("equal") for seed in range(2)) >= 3


def case_one_coin_flips_both_axes_and_resizing_is_not_antialiased():
    is_equal(Sequential([layers.RandomFlip()]))
    is_equal(Sequential([layers.Resizing(20, 24)]))
