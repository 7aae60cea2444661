"""Rules for the transforms that OpenCLIP adds to a torchvision pipeline."""

from augviz.interop.libraries.torchvision.importing import to_unit_range
from augviz.ops.registry import Hook

RULES: dict[str, Hook] = {"MaybeToTensor": to_unit_range, "MaybeConvertMode": lambda: None}
