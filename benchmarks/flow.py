"""`flow_pair` beside the same work in OpenCV and NumPy on one process a core."""

import argparse
from functools import partial

import numpy as np
from rounds import Peers, compare, peers_python, rate

import augviz
from augviz.data.sources.opening import sample_pair

BATCH, SPATIAL = 8, ("translate", "rotate", "zoom", "squeeze")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()

    full = augviz.Policy.preset("flying_chairs")
    (step,) = full.to_dict()["steps"]
    step |= {frame: {k: v for k, v in step[frame].items() if k in SPATIAL} for frame in "ab"}
    spatial = augviz.Policy.preset("none", steps=[step])
    (photo,) = sample_pair().photos
    second, flow, _ = sample_pair().labels(photo, paint=False).motion
    pair = {"images": sample_pair().picture(photo), "images_b": second, "flow": flow}
    given = {key: np.stack([part] * BATCH) for key, part in pair.items()}
    floats = {key: np.float32(given[key] / 255) for key in ("images", "images_b")}
    with Peers(peers_python()) as peers:
        for name, arrays in (("uint8", given), ("float32", given | floats)):
            contenders = {
                "OpenCV and NumPy, spatial": peers.contender("flow.spatial", "", **arrays),
                "augviz, spatial": partial(rate, partial(augviz.apply, spatial, arrays), BATCH),
                "augviz, flying_chairs": partial(rate, partial(augviz.apply, full, arrays), BATCH),
            }
            compare(f"Pairs of {name}", contenders, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
