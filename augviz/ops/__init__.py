"""The ops, one file a family. Importing this package fills the registry, in the order shown."""

# isort: off
from augviz.ops import geometry, crop, canvas, bend, tone, colour  # noqa: F401
from augviz.ops import degrade, occlude, mix, choose, flow  # noqa: F401
from augviz.ops.registry import OPS, Canvas, Kind, Op

__all__ = ["OPS", "Canvas", "Kind", "Op"]
