"""Rules for the transforms that lightly adds to a torchvision pipeline."""

from augviz.interop.importing.draft import Fragment
from augviz.interop.libraries.torchvision.importing import to_unit_range
from augviz.ops.registry import Hook


def _rotate(fragment: Fragment, prob: float, angle: float) -> None:
    fragment.step("rotate", degrees=angle, p=prob)
    fragment.set_fill(0)


RULES: dict[str, Hook] = {
    "ToTensor": to_unit_range,
    "GaussianBlur": lambda fragment, prob, sigmas: (
        prob and fragment.step("blur", sigma=sigmas, p=prob)
    ),
    "RandomRotate": _rotate,
    "RandomSolarization": lambda fragment, prob, threshold: (
        prob and fragment.step("solarize", threshold=threshold, p=prob)
    ),
}
