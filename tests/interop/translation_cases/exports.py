"""Seeded random policies, beside the code that is written for them."""

import numpy as np

from augviz import Policy
from augviz.export.catalogue import EXPORTS
from augviz.export.snippets import Context
from augviz.interop.measuring.comparing import difference
from augviz.notebook.inputs import as_augmentation
from augviz.sizes import Size

RANGES = {
    "horizontal_flip": {},
    "vertical_flip": {},
    "invert": {},
    "grayscale": {},
    "autocontrast": {},
    "channel_shuffle": {},
    "brightness": {"factor": (0.5, 1.5)},
    "contrast": {"factor": (0.5, 1.5)},
    "saturation": {"factor": (0.2, 1.8)},
    "sharpness": {"factor": (0, 2.5)},
    "gamma": {"gamma": (0.5, 2)},
    "blur": {"sigma": (0.5, 2)},
    "noise": {"sigma": (3, 30)},
    "solarize": {"threshold": (80, 220)},
    "cutout": {"side": (0.2, 0.5)},
    "random_erasing": {"area": (0.05, 0.3)},
}
WARPS = {"rotate": {"degrees": (-40, 40)}, "zoom": {"factor": (0.7, 1.4)}}
"""A policy gets one, since the libraries resample after each and augviz once."""


def random_policy(seed):
    rng = np.random.default_rng(seed)

    def step(table):
        name = str(rng.choice(list(table)))
        spans = {
            key: sorted(rng.uniform(*ends, 2).round(2).tolist())
            for key, ends in table[name].items()
        }
        return {"op": name, "p": float(rng.choice([1, 0.6])), **spans}

    choice = {"op": "one_of", "steps": [step(RANGES), step(RANGES)], "weights": [1, 2]}
    steps = [step(WARPS), step(RANGES), choice, step(RANGES)]
    return Policy.preset("none", steps=steps, fill=int(rng.choice([0, 128])), mask_fill=0)


def agrees(library, seeds):
    for policy in map(random_policy, seeds):
        program = {}
        exec(EXPORTS[library].program(policy, Context(Size(64, 96), masks=True)), program)
        found = difference(as_augmentation(program["transform"], None, "train"), policy)
        assert found.agrees, (policy.to_dict(), found.words)


def case_random_policies_in_albumentations():
    agrees("albumentations", range(5))


def case_random_policies_in_torchvision():
    agrees("torchvision", range(5, 10))
