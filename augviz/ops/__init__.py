"""The augmentation ops, with one module for each family of ops.

Importing this package fills the registry, `OPS`. The order of the imports is the order in which the
app and the reference list the ops.
"""

# isort: off
from augviz.ops import geometry, crop, canvas, bend, tone, colour  # noqa: F401
from augviz.ops import degrade, occlude, mix, choose, flow  # noqa: F401
from augviz.ops.registry import OPS, Canvas, Kind, Op

__all__ = ["OPS", "Canvas", "Kind", "Op"]
