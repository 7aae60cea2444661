"""Check a policy against images whose bands are neither grey nor RGB, such as satellite images."""

from augviz.ops import OPS
from augviz.policy.policy import Policy
from augviz.policy.steps import Step, walk
from augviz.text import listed


def are_colours(bands: int) -> bool:
    """Whether an image with this many bands is greyscale or RGB."""
    return bands in (1, 3)


def rgb_entries(step: Step) -> list[str]:
    """Return the entries of a step's menu that work only on RGB or greyscale images."""
    return [name for name, entry in step.menu.items() if entry.op and OPS[entry.op].needs_rgb]


def band_objection(policy: Policy, bands: int) -> str:
    """Return why the policy cannot run on images with this many bands, or "" if it can."""
    if are_colours(bands):
        return ""
    for step in (step for step in walk(policy.steps) if step.enabled):
        cause = f"RGB, and the images have {bands} bands."
        if step.op.needs_rgb:
            return f"{step.op.title} needs {cause} Switch it off, or keep three bands."
        if offered := [name for name in rgb_entries(step) if name in step.offered]:
            advice = "Take them out of its ops" if "ops" in step.op.params else "Switch it off"
            return (
                f"{step.op.title} offers {listed(offered)}, for which it needs {cause} "
                f"{advice}, or keep three bands."
            )
    return ""
