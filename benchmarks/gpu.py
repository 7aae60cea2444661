"""The GPU's schedule beside torchvision, kornia and a copy on the device.

It runs through TensorFlow where that sees a GPU, and otherwise as StableHLO under JAX. For a
machine that has JAX and PyTorch but no TensorFlow, `--pack` a folder here and `--unpack` it there.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from rounds import Peers, compare, peers_python, rate, ratio
from workloads import MAIN, SIDE, STEPS, check_pixels, photos

_CHECKED = 32
"""Rows whose pixels are compared, after the first. More would make a packed folder large."""


def policy_of(name):
    import augviz

    return augviz.Policy.preset("none", steps=STEPS[name], size=[SIDE, SIDE])


def on_the_cpu(name, images):
    import augviz

    return augviz.apply(policy_of(name), images[: 1 + _CHECKED], seed=0, backend="numba")[1:]


def pack(folder, images):
    from augviz.export.graphs import Signature, stablehlo
    from augviz.sizes import Size

    folder.mkdir(exist_ok=True)
    shape = Signature(Size(SIDE, SIDE), batch_size=len(images), for_gpu=True)
    for name in MAIN:
        (folder / f"{name}.mlir").write_text(stablehlo(policy_of(name), shape))
    expected = {name: on_the_cpu(name, images) for name in MAIN}
    np.savez_compressed(folder / "pixels.npz", images=images[:12], rows=len(images), **expected)


def through_tensorflow(name, images):
    import tensorflow as tf

    import augviz

    def waiting(run):
        return partial(rate, lambda: (run(), tf.test.experimental.sync_devices()), len(images))

    batch = tf.identity(images)
    run = partial(augviz.apply, policy_of(name), batch, seed=0)
    check_pixels(f"TensorFlow on {batch.device}", run().numpy(), on_the_cpu(name, images))
    copy = partial(tf.raw_ops.DeepCopy, x=batch)
    return {"augviz, through TensorFlow": waiting(run), "a copy": waiting(copy)}


def under_jax(peers, folder, name, images):
    module, expected = str(folder.resolve() / f"{name}.mlir"), np.load(folder / "pixels.npz")[name]
    ours = peers.contender("with_jax.stablehlo", module, images=images, expected=expected)
    return {
        "augviz, under JAX": ours,
        "a copy": peers.contender("with_jax.copy", "", images=images),
    }


def measure(peers, own, images, options):
    for name in MAIN:
        others = {
            peer: peers.contender(f"with_torch.{peer}", name, images=images)
            for peer in options.peers
        }
        ours, copy, *rest = compare(
            f"{name}, batch {len(images)}",
            own(name, images) | others,
            options.rounds,
            options.seconds,
        ).values()
        print(f"  Speed against the fastest peer: {ratio(ours, np.max(rest, axis=0))}")
        print(f"  Time against the copy: {ratio(copy, ours)}")


def main(options):
    if options.unpack:
        packed = np.load(options.unpack / "pixels.npz")
        images = packed["images"][np.arange(packed["rows"]) % len(packed["images"])]
        with Peers(sys.executable, workers=1) as peers:
            return measure(peers, partial(under_jax, peers, options.unpack), images, options)

    from augviz.runtime.environment import configure_tensorflow

    configure_tensorflow()
    from augviz.backends import runs_on_gpu

    images = photos(rows=options.batch_size)
    if options.pack:
        return pack(options.pack, images)
    with Peers(peers_python(), workers=1) as peers, tempfile.TemporaryDirectory() as folder:
        if runs_on_gpu():
            return measure(peers, through_tensorflow, images, options)
        print("TensorFlow sees no GPU, so the core runs as StableHLO under JAX.", flush=True)
        pack(Path(folder), images)
        return measure(peers, partial(under_jax, peers, Path(folder)), images, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pack", type=Path, metavar="FOLDER")
    parser.add_argument("--unpack", type=Path, metavar="FOLDER")
    parser.add_argument("--peers", nargs="+", default=["torchvision", "kornia"])
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.5)
    main(parser.parse_args())
