"""RAdam against its formulas, and the network that it trains."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import distance

from augviz.sizes import Size
from augviz.tuning.models.radam import RAdam
from augviz.tuning.models.small_network import hard_sigmoid, network

RATE = 0.05


def by_the_formulas(weights, gradients, **given):
    b2, total = given.get("beta_2", 0.999), given.get("total_steps", 0)
    m = v = peak = 0
    for t, g in enumerate(gradients, start=1):
        if most := given.get("global_clipnorm"):
            g = g * min(1, most / np.linalg.norm(g))
        m, v = 0.9 * m + 0.1 * g, b2 * v + (1 - b2) * g**2
        peak = np.maximum(peak, v) if given.get("amsgrad") else v
        top = 2 / (1 - b2) - 1
        rho = top - 2 * t * b2**t / (1 - b2**t)
        update = m / (1 - 0.9**t)
        if rho >= 5:
            r = np.sqrt((rho - 4) * (rho - 2) * top / ((top - 4) * (top - 2) * rho))
            update = r * update / (np.sqrt(peak / (1 - b2**t)) + 1e-7)
        warm = total * given.get("warmup_proportion", 0.1)
        rate = (
            np.interp(t, [0, warm, total], [0, RATE, given.get("min_rate", 0)]) if total else RATE
        )
        weights = weights - rate * (update + given.get("decay_rate", 0) * weights)
        yield weights


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"amsgrad": True, "beta_2": 0.9},
        {"total_steps": 20, "warmup_proportion": 0.25, "min_rate": 0.01, "decay_rate": 0.3},
        {"global_clipnorm": 0.5},
    ],
)
def test_radam_follows_its_formulas_at_every_step(options):
    rng = np.random.default_rng(1)
    start, gradients = rng.normal(size=6), rng.normal(size=(24, 6)) * rng.uniform(0, 2, (24, 1))
    halves = [keras.Variable(half, dtype="float32") for half in np.split(start, 2)]
    optimizer = RAdam.from_config(RAdam(RATE, **options).get_config())
    for gradient, expected in zip(
        gradients, by_the_formulas(start, gradients, **options), strict=True
    ):
        optimizer.apply(tf.split(tf.constant(gradient, tf.float32), 2), halves)
        assert distance(np.concatenate([half.numpy() for half in halves]), expected) < 2e-6


def test_a_sparse_gradient_counts_as_its_dense_form():
    sparse = tf.IndexedSlices(tf.constant([[1.0, -2.0]]), tf.constant([1]), tf.constant([3, 2]))
    results = []
    for gradient in (sparse, tf.convert_to_tensor(sparse)):
        weights, optimizer = keras.Variable(np.ones((3, 2), "float32")), RAdam(RATE, decay_rate=0.1)
        for _ in range(8):
            optimizer.apply([gradient], [weights])
        results.append(weights.numpy())
    assert distance(*results) == 0 and results[0][0, 0] < 1


def test_the_gates_have_a_slope_of_a_fifth():
    x = tf.linspace(-4.0, 4.0, 33)
    assert distance(hard_sigmoid(x), tf.keras.backend.hard_sigmoid(x)) < 1e-6
    layers = network(Size(8, 8), 2, 0).layers
    assert sum(getattr(layer, "activation", None) is hard_sigmoid for layer in layers) == 2


def test_a_seed_fixes_the_first_weights():
    one, same, other = (network(Size(8, 8), 2, seed).get_weights()[0] for seed in (1, 1, 2))
    assert distance(one, same) == 0 < distance(one, other)
