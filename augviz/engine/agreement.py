"""Compare an op's output on TensorFlow, compiled as for a GPU, with its output on Numba."""

import numpy as np

from augviz.backends import NUMBA, Backend
from augviz.data.loading.previews import load_images
from augviz.data.samples import Fitting
from augviz.data.sources.opening import samples
from augviz.engine.apply import Augmenter
from augviz.engine.labels.spatial import FRAME_B
from augviz.ops import Op
from augviz.policy.examples import SIDE, alone, usual
from augviz.policy.scaling import rescaled
from augviz.policy.steps import read_steps
from augviz.runtime.lazy import tf
from augviz.sizes import Size

TOLERANCE = 1
"""The largest difference between the two back ends that is accepted, in levels."""
_SHRINKING, _ROWS = 4, 60
# In a chain of ops, a difference of one level can cross the next op's threshold and become large.
_SINGLE = {"num_layers": 1, "chain_depth": 1}


def difference(op: Op, device: str) -> int:
    """Return the largest difference between the two back ends in any pixel, in levels."""
    step = usual(op) | {key: value for key, value in _SINGLE.items() if key in op.params}
    full = Size(SIDE, SIDE)
    source, final = (
        Size(*(side // _SHRINKING for side in size))
        for size in (full, read_steps([step])[0].size_after(full))
    )
    policy = rescaled(alone(step), full, final)
    loaded = load_images(samples(), samples().photos, Fitting(source))
    assert loaded is not None, "the samples can be read"
    images = np.resize(loaded, (_ROWS, *source, 3))
    frames = dict.fromkeys(["images", FRAME_B] if op.is_paired else ["images"], images)

    def on(backend: Backend) -> np.ndarray:
        with tf.device(device):
            output = Augmenter(policy, backend)(frames, seed=0)
        return np.asarray([output[key] for key in frames], np.int16)

    return int(np.abs(on(Backend("tensorflow", "batched")) - on(NUMBA)).max())
