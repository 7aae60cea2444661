"""Take a field of flow through the draws of its two frames, reading its source once."""

from augviz.engine.programs import Definition
from augviz.kernels import clipping, vectors
from augviz.kernels.arrays import Tensor
from augviz.kernels.matrices import inverse
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.sizes import Size


def define_carry(source: Size, target: Size, projective: bool) -> Definition:
    """One pair's packed flow and its validity, from those given and what is `Visible` of A."""

    def carry(
        flow: Tensor,
        valid: Tensor,
        forward_a: Tensor,
        planes: Tensor,
        shows: Tensor,
        forward_b: Tensor,
    ) -> list[Tensor]:
        back = barrier(inverse(forward_a[None]))
        u, v, index = vectors.carry(flow[None], back, forward_b[None], target, projective)
        is_valid = shows & vectors.in_view(planes[None], back, target)
        is_valid &= barrier(tf.gather(tf.reshape(valid, [-1]), index))
        is_valid = barrier(is_valid & (tf.abs(u) + tf.abs(v) < vectors.UNKNOWN / 1000))
        moved = vectors.joined(*(tf.where(is_valid, part, 0.0) for part in (u, v)))
        return [moved[0], is_valid[0]]

    matrix, planes = (tf.TensorSpec([rows, 3], tf.float64) for rows in (3, clipping.SIDES))
    field = [tf.TensorSpec(source, dtype) for dtype in (tf.uint64, tf.bool)]
    return Definition(carry, [*field, matrix, planes, tf.TensorSpec([], tf.bool), matrix])
